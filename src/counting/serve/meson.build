analysis_sources += files('exporter.c', 'families.c', 'http.c', 'replies.c', 'source.c')
