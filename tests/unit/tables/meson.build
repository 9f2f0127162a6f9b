unit_tests += ['tables/test_catalog', 'tables/test_pattern']
