counting_sources += files(
  'carried.c',
  'describe.c',
  'document.c',
  'grid.c',
  'json_values.c',
  'label.c',
  'match.c',
  'number.c',
  'perf_json.c',
  'replay.c',
  'saved.c',
  'separated.c',
)
