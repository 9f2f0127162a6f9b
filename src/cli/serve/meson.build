count_sources += files('serve.c')
