sources += files(
  'control.c',
  'event_open.c',
  'refusal.c',
  'ring.c',
  'step_down.c',
  'target.c',
)
