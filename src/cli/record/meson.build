recording_sources = files('dry_run.c', 'run.c', 'settings.c')
record_sources += [recording_sources, files('record.c')]
analyse_sources += [recording_sources, files('memory.c')]
