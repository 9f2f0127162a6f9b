analyse_sources += files('flamegraph.c', 'frame_options.c', 'report.c')
