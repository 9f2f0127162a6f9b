foreach folder : ['perfdata', 'symbols', 'stream', 'unwinder', 'record']
  subdir(folder)
endforeach
