project(
  'pmuscope',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
c_flags = [
  '-D_GNU_SOURCE',
  '-DPMS_VERSION="@0@"'.format(meson.project_version()),
  '-fno-math-errno',
  '-fvisibility=hidden',
  '-Wformat=2',
  '-Wmissing-prototypes',
  '-Wno-missing-field-initializers',
  '-Wshadow',
  '-Wstrict-prototypes',
  '-Wvla',
]
add_project_arguments(c_flags, language: 'c')
includes = include_directories('include', 'src')

json_c = dependency('json-c')
plist = dependency('libplist-2.0')
elfutils = [dependency('libdw'), dependency('libelf')]
iberty = cc.find_library('iberty', static: true)
zstd = dependency('libzstd')
traceevent = dependency('libtraceevent', include_type: 'system')
libevent = [dependency('libevent_core'), dependency('libevent_extra')]
maths = cc.find_library('m')
threads = dependency('threads')

subdir('src')

executable('pmuscope', front_sources, dependencies: cli, install: true)
foreach name, sources : helper_sources
  executable(
    'pmuscope-' + name,
    sources,
    dependencies: [cli, analysis],
    install: true,
    install_dir: libexec,
  )
endforeach

if get_option('tests')
  subdir('tests')
  subdir('bench')
endif
