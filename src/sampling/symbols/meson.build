# zlib, which libelf loads anyway, checks the sums of debug links.
elfutils += [dependency('zlib'), cc.find_library('deflate', has_headers: 'libdeflate.h')]
analysis_sources += files(
  'build_id.c', 'cache.c', 'debug_info.c', 'demangle.c', 'elf_file.c', 'elf_symbols.c',
  'frame_rules.c', 'inflate.c', 'instructions.c', 'kernel.c', 'listings.c', 'locate.c',
  'mapped_file.c', 'member.c', 'object.c', 'plt.c', 'running_kernel.c', 'source.c', 'symbols.c',
  'table.c', 'unwind.c',
)
