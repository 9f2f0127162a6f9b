counting_sources += files(
  'capacity.c',
  'cpuid.c',
  'fit.c',
  'groups.c',
  'indexes.c',
  'lanes.c',
  'model.c',
  'pack.c',
  'passes.c',
  'plan.c',
  'user_group.c',
  'wishes.c',
)
