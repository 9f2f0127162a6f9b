analysis_sources += files('data.c', 'gather.c', 'interval.c', 'judge.c', 'text.c', 'trial.c', 'wording.c')
