/* Puts recorded code in perf's build-id cache, so that it keeps its names whatever happens to it.
 */
#pragma once

#include "base/arena.h"
#include "sampling/symbols/build_id.h"

/* The cache's folder, which is made if need be; NULL if there is none that is this user's own. */
PMS_MUST_USE struct pms_error *pms_binary_cache_open(struct pms_arena *arena, const char **folder);

struct pms_cached_file {
    const char *path;
    struct pms_build_id id; /* or the fingerprint */
    int fd;
    /* A link is free, but shares the fate of a file that is overwritten or stripped in place. */
    enum { PMS_CACHE_BY_LINK, PMS_CACHE_BY_LINK_OR_COPY, PMS_CACHE_BY_COPY } way;
};

/* What cannot be stored is left out: only a mishap is an error. */
PMS_MUST_USE struct pms_error *pms_binary_cache_file(const char *folder,
                                                     const struct pms_cached_file *file);
PMS_MUST_USE struct pms_error *pms_binary_cache_vdso(const char *folder,
                                                     const struct pms_build_id *id);
PMS_MUST_USE struct pms_error *pms_binary_cache_kallsyms(const char *folder,
                                                         const struct pms_build_id *id);
