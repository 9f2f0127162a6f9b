unit_tests += ['memory/test_data_source', 'memory/test_latency']
