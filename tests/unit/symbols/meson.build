unit_tests += ['symbols/test_tables', 'symbols/test_self']
