unit_tests += ['plan/test_cpuid', 'plan/test_packing', 'plan/test_planner', 'plan/test_scopes']
