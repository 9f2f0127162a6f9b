analysis_sources += files('gather.c', 'interval.c', 'judge.c', 'print.c', 'trial.c', 'wording.c')
