subdir('open')
subdir('syntax')
