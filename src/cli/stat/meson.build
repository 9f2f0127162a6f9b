front_sources += files(
  'control.c',
  'display.c',
  'doctor.c',
  'measure.c',
  'regions.c',
  'stat.c',
  'watch.c',
)
