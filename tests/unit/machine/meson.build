unit_tests += ['machine/test_machine']
