analysis_sources += files(
  'attributes.c', 'binaries.c', 'collectors.c', 'features.c', 'hardware.c', 'kernel_maps.c',
  'memory_events.c', 'open.c', 'recorder.c', 'ring_sizes.c', 'rings.c', 'selection.c',
  'side_band.c', 'tasks.c', 'tracing.c',
)
