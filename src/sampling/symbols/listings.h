/* Symbols listed as text: kallsyms, and the perf-PID.map files that JIT compilers write. */
#pragma once

#include "sampling/symbols/object.h"

#define PMS_LARGEST_LISTING ((size_t)1 << 31)

/* Appends a regular file's contents, or nothing if it cannot be read. */
PMS_MUST_USE struct pms_error *pms_read_listing(const char *path, struct pms_text *listing);

/*
 * Both parsers cut the NUL-terminated text into names, which are borrowed, and skip lines that
 * they do not understand. `module` is "[ext4]", or NULL for the kernel itself.
 */
PMS_MUST_USE struct pms_error *pms_parse_kallsyms(char *text, const char *module,
                                                  struct pms_symbol_table *table);
PMS_MUST_USE struct pms_error *pms_parse_jit_map(char *text, struct pms_jit_code *code);
