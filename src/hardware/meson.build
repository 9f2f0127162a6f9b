foreach folder : ['machine', 'expr', 'rule', 'catalog', 'tables']
  subdir(folder)
endforeach
foundation_lib = static_library(
  'foundation',
  foundation_sources,
  include_directories: includes,
  dependencies: [json_c, plist],
)

foreach folder : ['context', 'install', 'event', 'scope']
  subdir(folder)
endforeach
