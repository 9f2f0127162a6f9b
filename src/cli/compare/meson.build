count_sources += files('compare.c', 'settings.c')
