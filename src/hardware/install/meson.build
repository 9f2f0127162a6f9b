counting_sources += files('draft_set.c', 'fetch.c', 'install.c')
