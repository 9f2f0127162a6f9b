analysis_sources += files('data_source.c')
