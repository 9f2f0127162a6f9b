counting_sources += files(
  'bind.c',
  'caveat.c',
  'compile.c',
  'evaluate.c',
  'hyphens.c',
  'literal.c',
  'live.c',
  'ratio.c',
  'reading.c',
  'select.c',
  'split.c',
  'stand_in.c',
)
