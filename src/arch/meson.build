sources += files('arch.c')
subdir('x86_64')
