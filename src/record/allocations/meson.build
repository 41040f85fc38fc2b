sources += files(
  'agents.c',
  'allocation_stage.c',
  'blind_spots.c',
  'block.c',
  'message.c',
)
