foundation_sources += files(
  'corrections.c',
  'events.c',
  'index.c',
  'inherit.c',
  'layers.c',
  'metrics.c',
  'pattern.c',
  'rules.c',
  'search.c',
)
