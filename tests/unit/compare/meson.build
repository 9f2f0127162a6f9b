unit_tests += ['compare/test_interval']
