# The page's script and style, built into the program. A script follows those that it imports.
generated_sources += custom_target(
  'page',
  input: ['page.html', 'page.css', 'memo.js', 'format.js', 'dom.js', 'address.js', 'data.js',
          'names.js', 'stacks.js', 'costs.js', 'frames.js', 'threads.js', 'range.js', 'matcher.js',
          'view.js', 'edits.js', 'lanes.js', 'timeline.js', 'flame.js', 'search.js', 'choices.js',
          'summary.js', 'source.js', 'details.js', 'functions.js', 'hottest.js', 'types.js',
          'main.js'],
  output: 'page_text.c',
  command: [find_program('../tools/embed_page.py'), '@OUTPUT@', '@INPUT@'])
