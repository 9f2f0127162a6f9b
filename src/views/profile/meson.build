analysis_sources += files(
  'frames.c',
  'graph_style.c',
  'graph_text.c',
  'keys.c',
  'print.c',
  'profile.c',
  'provenance.c',
  'sort.c',
  'stacks.c',
  'tree.c',
)
