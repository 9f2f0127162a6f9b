front_sources += files('eval.c')
