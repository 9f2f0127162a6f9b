/*
 * perf's build-id cache, which keeps recorded files after they are rebuilt or removed. Each build
 * has a folder, PATH/ID, holding "elf", "debug", "vdso" or "kallsyms"; .build-id/ links to them.
 */
#pragma once

#include "base/arena.h"
#include "sampling/symbols/build_id.h"

/* $PERF_BUILDID_DIR or ~/.debug; NULL when there is no home. */
PMS_MUST_USE struct pms_error *pms_cache_folder(struct pms_arena *arena, const char **folder);

/* FOLDER/.build-id/ab/cdef... and the suffix. NULL means no memory. */
char *pms_build_id_path(struct pms_arena *arena, const char *folder, const struct pms_build_id *id,
                        const char *suffix);
