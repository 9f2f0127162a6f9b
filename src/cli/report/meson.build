sample_sources += files('flamegraph.c', 'report.c', 'view.c')
