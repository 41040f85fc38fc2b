sources += files(
  'firefox.c',
  'flame_graph.c',
  'folded.c',
  'pprof.c',
  'speedscope.c',
)
