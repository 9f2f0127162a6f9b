count_sources += files('add.c', 'export.c', 'lint.c', 'list.c', 'remove.c', 'tables.c', 'update.c')
