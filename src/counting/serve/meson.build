analysis_sources += files('exporter.c', 'families.c', 'http.c', 'source.c')
