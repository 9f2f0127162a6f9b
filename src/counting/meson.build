foreach folder : [
  'result', 'metric', 'plan', 'session', 'output', 'saved', 'topdown', 'region', 'compare', 'serve',
]
  subdir(folder)
endforeach
