analysis_sources += files(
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
