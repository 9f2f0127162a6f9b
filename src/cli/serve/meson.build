serve_sources += files('serve.c')
