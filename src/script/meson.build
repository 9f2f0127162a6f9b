analysis_sources += files('branches.c', 'code.c', 'fields.c', 'registers.c', 'script.c', 'tracepoints.c')
