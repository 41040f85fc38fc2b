sources += files(
  'annotated.c',
  'browser.c',
  'crash_restore.c',
  'outline.c',
  'outline_draw.c',
  'screens.c',
  'terminal.c',
  'text_page.c',
)
