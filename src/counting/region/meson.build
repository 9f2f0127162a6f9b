counting_sources += files(
  'meter.c',
  'probe.c',
  'protocol.c',
  'regions.c',
  'report.c',
  'snapshot.c',
  'totals.c',
  'wishes.c',
)
