subdir('jvm')
