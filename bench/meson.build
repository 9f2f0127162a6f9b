executable('measure', 'measure.c', dependencies: counting)
