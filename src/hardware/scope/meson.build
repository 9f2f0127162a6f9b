counting_sources += files('device.c', 'die_map.c', 'layout.c', 'scope.c')
