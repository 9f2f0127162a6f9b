foundation_sources += files(
  'events.c',
  'index.c',
  'layers.c',
  'metrics.c',
  'pattern.c',
  'rules.c',
  'search.c',
)
