unit_tests += ['region/test_meter', 'region/test_page', 'region/test_regions']
