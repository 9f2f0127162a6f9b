analyse_sources += files('script.c')
