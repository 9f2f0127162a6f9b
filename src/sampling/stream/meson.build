analysis_sources += files(
  'chain.c',
  'changes.c',
  'decode.c',
  'deferred.c',
  'filter.c',
  'locate.c',
  'lookahead.c',
  'map_tree.c',
  'maps.c',
  'notes.c',
  'stream.c',
  'tasks.c',
)
