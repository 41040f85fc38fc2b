sources += files(
  'arch.c',
  'other_cpus.c',
)
subdir('x86_64')
