count_sources += files('privileges.c', 'serve.c')
