sample_sources += files('../input.c', 'c2c.c', 'lists.c', 'mem.c')
