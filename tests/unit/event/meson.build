unit_tests += ['event/test_events', 'event/test_syntax']
