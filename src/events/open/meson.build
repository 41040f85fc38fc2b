sources += files(
  'control.c',
  'event_open.c',
  'fallback.c',
  'refusal.c',
  'ring.c',
  'target.c',
)
