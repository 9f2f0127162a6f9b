analysis_sources += files('code_files.c', 'rewriter.c', 'spaces.c', 'thread.c', 'unwinder.c')
