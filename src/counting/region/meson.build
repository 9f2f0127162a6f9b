counting_sources += files(
  'meter.c',
  'probe.c',
  'regions.c',
  'report.c',
  'snapshot.c',
  'totals.c',
  'wishes.c',
)
