sources += files(
  'annotated.c',
  'browser.c',
  'outline.c',
  'outline_draw.c',
  'page.c',
  'rescue.c',
  'screens.c',
  'terminal.c',
)
