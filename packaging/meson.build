configure_file(
  input: 'pmuscope-serve.service.in',
  output: 'pmuscope-serve.service',
  configuration: {'BINDIR': get_option('prefix') / get_option('bindir')},
  install_dir: get_option('systemd_unit_dir'),
)
install_data(
  'completion/pmuscope.bash',
  rename: 'pmuscope',
  install_dir: get_option('datadir') / 'bash-completion/completions',
)
install_data(
  'completion/pmuscope.zsh',
  rename: '_pmuscope',
  install_dir: get_option('datadir') / 'zsh/site-functions',
)
