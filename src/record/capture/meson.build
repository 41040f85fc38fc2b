sources += files(
  'observer.c',
  'snapshot.c',
  'target.c',
  'targets.c',
  'visit.c',
  'vouch.c',
)
