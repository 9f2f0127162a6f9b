front_sources += files('data.c', 'plan.c', 'text.c')
