foundation_sources += files('parse.c', 'rule.c')
