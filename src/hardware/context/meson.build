if meson.is_cross_build()
  add_languages('c', native: true)
  compile_built_in = executable(
    'compile-built-in',
    'compile_built_in.c',
    foundation_sources,
    c_args: c_flags,
    include_directories: includes,
    dependencies: [dependency('json-c', native: true), dependency('libplist-2.0', native: true)],
    native: true,
  )
else
  compile_built_in = executable(
    'compile-built-in',
    'compile_built_in.c',
    include_directories: includes,
    link_with: foundation_lib,
  )
endif

built_in_index = custom_target(
  'built-in.index',
  output: 'built-in.index',
  depfile: 'built-in.index.d',
  command: [compile_built_in, meson.project_source_root() / 'tables', '@OUTPUT@', '@DEPFILE@'],
)
counting_sources += [files('built_in.c', 'context.c'), embed.process(built_in_index)]
