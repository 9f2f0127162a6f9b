counting_sources += files('device.c', 'layout.c', 'scope.c')
