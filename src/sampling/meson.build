foreach folder : ['perfdata', 'symbols', 'stream', 'record']
  subdir(folder)
endforeach
