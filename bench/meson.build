executable('measure', 'measure.c', dependencies: counting)
executable('stat_floor', 'stat_floor.c')
executable('meter', 'cases/meter.c', dependencies: [public_library, dependency('papi', required: false)])
