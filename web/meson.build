# The page's script and style, built into the program. A script follows those that it imports.
generated_sources += custom_target(
  'page',
  input: ['page.html', 'page.css', 'dom.js', 'data.js', 'costs.js', 'frames.js', 'flame.js',
          'timeline.js', 'threads.js', 'summary.js', 'source.js', 'functions.js', 'types.js',
          'main.js'],
  output: 'page_text.c',
  command: [find_program('../tools/embed_page.py'), '@OUTPUT@', '@INPUT@'])
