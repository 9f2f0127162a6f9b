foundation_sources += files(
  'arena.c',
  'cpuset.c',
  'error.c',
  'file.c',
  'intern.c',
  'map.c',
  'parse.c',
  'suggest.c',
  'text.c',
  'vector.c',
)
