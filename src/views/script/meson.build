analysis_sources += files(
  'branches.c',
  'code.c',
  'divisors.c',
  'fields.c',
  'registers.c',
  'script.c',
  'tracepoints.c',
)
