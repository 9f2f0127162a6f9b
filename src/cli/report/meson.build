sample_sources += files('archive.c', 'flamegraph.c', 'report.c', 'view.c')
