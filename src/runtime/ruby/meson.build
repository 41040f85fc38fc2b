sources += files(
  'build.c',
  'capture.c',
  'context.c',
  'frames.c',
  'functions.c',
  'iseq.c',
  'jit.c',
  'machine_code_x86_64.c',
  'objects.c',
  'reader.c',
  'runtime.c',
  'splice.c',
)
