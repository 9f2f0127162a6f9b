counting_sources += files(
  'definition.c',
  'generic.c',
  'kernel_events.c',
  'list.c',
  'mistakes.c',
  'modifiers.c',
  'resolve.c',
  'rules.c',
  'syntax.c',
  'terms.c',
  'tracepoints.c',
)
