counting_sources += files('request.c')
