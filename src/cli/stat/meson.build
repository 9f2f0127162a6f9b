front_sources += files('control.c', 'display.c', 'doctor.c', 'measure.c', 'stat.c', 'watch.c')
