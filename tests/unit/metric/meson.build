unit_tests += ['metric/test_saved']
