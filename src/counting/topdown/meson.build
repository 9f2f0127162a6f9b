counting_sources += files(
  'finding.c',
  'print.c',
  'sampling.c',
  'timeline.c',
  'tree.c',
  'tree_page.c',
)
counting_sources += embed.process(files('timeline.css', 'timeline.js'))
