# Folders are listed in the order of their dependencies: each includes only those before it.

# embed.process('page.js') makes page.js.h, the file's bytes as an array initialiser.
embed = generator(
  find_program('../scripts/embed'),
  output: '@PLAINNAME@.h',
  arguments: ['@INPUT@', '@OUTPUT@'],
)

# What compiling a table needs. The built-in tables are compiled with it during the build.
foundation_sources = []
foreach folder : ['base', 'format', 'machine', 'expr', 'catalog', 'tables']
  subdir(folder)
endforeach
foundation_lib = static_library(
  'foundation',
  foundation_sources,
  include_directories: includes,
  dependencies: [json_c, plist],
)

counting_sources = []
foreach folder : [
  'context', 'event', 'scope', 'result', 'metric', 'plan', 'kernel', 'request', 'count', 'output',
  'saved', 'topdown', 'region',
]
  subdir(folder)
endforeach
counting_lib = static_library(
  'counting',
  counting_sources,
  include_directories: includes,
  dependencies: [json_c, threads],
)
counting = declare_dependency(
  link_with: [counting_lib, foundation_lib],
  include_directories: includes,
  dependencies: [json_c, plist, threads],
)

# Kept apart, so that a program that only counts loads none of these libraries.
analysis_sources = []
foreach folder : ['compare', 'serve', 'perfdata', 'symbols', 'record', 'samples', 'memory', 'profile', 'script']
  subdir(folder)
endforeach
analysis_needs = [counting, elfutils, iberty, zstd, traceevent, libevent, maths]
analysis_lib = static_library('analysis', analysis_sources, dependencies: analysis_needs)
analysis = declare_dependency(link_with: analysis_lib, dependencies: analysis_needs)

subdir('cli')
