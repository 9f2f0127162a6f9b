# The folders mirror those of src/.
unit_tests = [
  'base/test_base',
  'counting/compare/test_interval',
  'counting/plan/test_cpuid',
  'counting/plan/test_packing',
  'counting/plan/test_planner',
  'counting/region/test_meter',
  'counting/region/test_page',
  'counting/region/test_regions',
  'counting/saved/test_saved',
  'hardware/catalog/test_pattern',
  'hardware/event/test_events',
  'hardware/event/test_syntax',
  'hardware/expr/test_expr',
  'hardware/machine/test_machine',
  'hardware/rule/test_rule',
  'hardware/scope/test_scopes',
  'hardware/tables/test_catalog',
  'sampling/stream/test_maps',
  'sampling/stream/test_sources',
  'sampling/symbols/test_self',
  'sampling/symbols/test_tables',
  'views/memory/test_data_source',
  'views/memory/test_latency',
  'views/profile/test_live',
]

executable('show_topology', 'hardware/machine/show_topology.c', dependencies: counting)
