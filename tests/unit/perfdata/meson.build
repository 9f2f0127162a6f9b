unit_tests += ['perfdata/test_maps']
