unit_tests += ['expr/test_expr']
