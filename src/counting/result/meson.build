counting_sources += files('repeat.c', 'result.c')
