foundation_sources += files('escape.c', 'json.c', 'page.c', 'sink.c')
