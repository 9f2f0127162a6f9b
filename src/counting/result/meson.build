counting_sources += files('ratio.c', 'repeat.c', 'result.c')
