analysis_sources += files(
  'flame.c',
  'flame_page.c',
  'frames.c',
  'graph_style.c',
  'graph_text.c',
  'keys.c',
  'profile.c',
  'provenance.c',
  'shorten.c',
  'sort.c',
  'stacks.c',
  'table_data.c',
  'table_text.c',
  'tree.c',
)
analysis_sources += embed.process(files('flame.css', 'flame.html', 'flame.js'))
