/* The code that a recording maps: what identifies each file, and when it is put in the cache. */
#pragma once

#include <time.h>

#include "base/intern.h"
#include "sampling/symbols/build_id.h"

/* A file up to this size is copied as soon as it is mapped, and a larger one at the end. */
#define PMS_LARGEST_PROMPT_COPY (16 << 20)

/* A larger file is cached only where it can be linked. */
#define PMS_LARGEST_CACHED_COPY (256 << 20)

/* Files that are kept open until the end, in case they are deleted. */
#define PMS_MOST_HELD_FILES 256

struct pms_binary {
    const char *path;
    struct pms_build_id id;
    uint64_t inode, generation; /* identify the file while the build id is unknown */
    int pid;                    /* a process that mapped it; -1 for the kernel and its modules */

    int held_fd;              /* or 0 */
    bool foreign;             /* its process sees another file at that path than we do */
    bool settled;             /* it has its id or fingerprint, and is in the cache if it can be */
    bool in_doubt;            /* it has no build id, and may not be what was mapped any more */
    struct timespec modified; /* when first seen; or 0 */
    struct pms_build_id fingerprint;
};

/* A zeroed set is empty, and only lists what it is given. */
struct pms_binaries {
    PMS_VECTOR(struct pms_binary) list;
    struct pms_intern keys;
    bool guarding, whole_machine;
    time_t start;
    size_t held;
    const char *cache; /* or NULL */
    struct pms_arena arena;
};

/* From now on files are identified, and with `caches` copied, before they can change. */
PMS_MUST_USE struct pms_error *pms_binaries_guard(struct pms_binaries *binaries, bool caches,
                                                  bool whole_machine);

/* Copies the path. `*kept`, if given, is the set's entry until the next addition. */
PMS_MUST_USE struct pms_error *pms_binaries_add(struct pms_binaries *binaries,
                                                struct pms_binary binary, struct pms_binary **kept);

/* Reads a missing build id from the file, if the file is still the one that was mapped. */
void pms_binary_identify(struct pms_binary *binary);

/* Appends the contents of the feature that lists build ids. */
void pms_binaries_describe(struct pms_binaries *binaries, struct pms_text *out);

/* Caches what is left. `kallsyms` takes tens of milliseconds, once for each kernel. */
PMS_MUST_USE struct pms_error *pms_binaries_cache(struct pms_binaries *binaries, bool kallsyms);

void pms_binaries_release(struct pms_binaries *binaries);
