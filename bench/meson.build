executable('measure', 'measure.c', dependencies: counting)
executable('stat_floor', 'stat_floor.c')
