sources += files(
  'charge_writer.c',
  'kernel_stack.c',
  'ledger.c',
  'wait_stage.c',
)
