sources += files(
  'observer.c',
  'snapshot.c',
  'target.c',
  'targets.c',
  'vouch.c',
)
