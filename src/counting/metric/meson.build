counting_sources += files(
  'bind.c',
  'compile.c',
  'evaluate.c',
  'hyphens.c',
  'literal.c',
  'live.c',
  'ratio.c',
  'reading.c',
  'select.c',
)
