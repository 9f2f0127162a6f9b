foundation_sources += files('parse.c', 'program.c', 'token.c')
