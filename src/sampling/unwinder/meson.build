analysis_sources += files(
  'code_files.c',
  'generated.c',
  'rewriter.c',
  'spaces.c',
  'thread.c',
  'unwinder.c',
)
