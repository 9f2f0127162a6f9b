counting_sources += files(
  'analysis.c',
  'capacity.c',
  'fit.c',
  'groups.c',
  'lanes.c',
  'model.c',
  'pack.c',
  'passes.c',
  'plan.c',
  'squeeze.c',
  'user_group.c',
  'wishes.c',
)
