analysis_sources += files(
  'blocks.c',
  'events.c',
  'features.c',
  'open.c',
  'order.c',
  'reader.c',
)
