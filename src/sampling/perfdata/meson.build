analysis_sources += files(
  'archive.c',
  'blocks.c',
  'events.c',
  'features.c',
  'feed.c',
  'open.c',
  'order.c',
  'reader.c',
  'sink.c',
  'source.c',
  'writer.c',
)
