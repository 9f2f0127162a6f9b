foreach folder : ['memory', 'profile', 'flame', 'script']
  subdir(folder)
endforeach
