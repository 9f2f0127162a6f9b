analyse_sources += files('../input.c')
