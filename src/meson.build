foreach folder : [
  'base', 'perfdata', 'kernel', 'arch', 'unwind', 'image', 'jit', 'datatype', 'process', 'profile',
  'record', 'stat', 'annotate', 'inject', 'view', 'cli',
]
  subdir(folder)
endforeach
