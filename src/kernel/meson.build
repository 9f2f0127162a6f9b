counting_sources += files(
  'cgroup.c',
  'command.c',
  'explain.c',
  'opener.c',
  'permissions.c',
  'procfs.c',
  'runner.c',
  'syscall.c',
  'target.c',
  'workload.c',
)
