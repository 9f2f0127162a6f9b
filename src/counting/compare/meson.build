analysis_sources += files(
  'estimate.c',
  'gate.c',
  'gather.c',
  'interval.c',
  'judge.c',
  'missed.c',
  'order.c',
  'print.c',
  'trial.c',
  'wording.c',
)
