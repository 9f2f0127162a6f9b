analysis_sources += files('flame.c', 'page.c')
analysis_sources += embed.process(files('flame.css', 'flame.html', 'flame.js'))
