sample_sources += files('script.c')
