fuzz_targets = declare_dependency(
  link_whole: static_library(
    'fuzz_targets',
    files(
      'events.c',
      'expressions.c',
      'fuzz.c',
      'index.c',
      'recordings.c',
      'saved.c',
      'sysfs.c',
      'tables.c',
      'use_context.c',
    ),
    front_sources,
    analyse_sources,
    compare_sources,
    c_args: '-DMACHINES="@0@"'.format(machines.full_path()),
    dependencies: analysis,
  ),
  link_with: cli_lib,
  dependencies: analysis,
)
executable('replay', 'replay.c', dependencies: fuzz_targets)

# Only scripts/fuzz builds this one, with clang.
executable(
  'fuzzer',
  dependencies: fuzz_targets,
  link_args: '-fsanitize=fuzzer',
  build_by_default: false,
)
