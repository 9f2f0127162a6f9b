analysis_sources += files(
  'accesses.c',
  'data_source.c',
  'latency.c',
  'line.c',
  'names.c',
  'prose.c',
  'sharing.c',
  'sharing_data.c',
  'sharing_page.c',
  'sharing_text.c',
  'summary.c',
  'summary_data.c',
  'summary_text.c',
  'verdict.c',
)
analysis_sources += embed.process('sharing.css')
