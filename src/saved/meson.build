counting_sources += files('describe.c')
