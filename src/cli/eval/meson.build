count_sources += files('eval.c')
