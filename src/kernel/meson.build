counting_sources += files(
  'access.c',
  'cgroup.c',
  'command.c',
  'explain.c',
  'opener.c',
  'procfs.c',
  'syscall.c',
  'target.c',
  'workload.c',
)
