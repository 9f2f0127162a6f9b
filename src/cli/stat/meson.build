front_sources += files(
  'control.c',
  'display.c',
  'measure.c',
  'regions.c',
  'stat.c',
  'watch.c',
)
