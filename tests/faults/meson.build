wrapped = [
  'pms_arena_alloc', 'pms_arena_copy', 'pms_arena_printf', 'pms_arena_strdup', 'pms_arena_strndup',
  'mmap64', 'open64', 'openat64', 'fopen64', 'read', 'pread64', 'readdir64', 'write',
  'fsync', 'rename', 'renameat', 'mkdirat',
]
injection = declare_dependency(
  sources: 'inject.c',
  compile_args: '-fno-builtin',
  link_args: '-Wl,--wrap=' + ',--wrap='.join(wrapped),
)
executable('faulty', dependencies: [injection, cli, all_commands])
executable('faulty-library', 'library.c', dependencies: [injection, counting])
