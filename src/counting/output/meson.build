counting_sources += files('csv.c', 'json.c', 'output.c', 'perf.c', 'remarks.c', 'text.c')
