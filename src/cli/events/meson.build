front_sources += files('encode.c', 'list.c', 'list_output.c', 'snapshot.c')
