/* The code that a recording maps: its build ids, and copies that outlast a rebuild. */
#pragma once

#include "base/intern.h"
#include "sampling/symbols/build_id.h"

/* A larger file is cached only where it can be linked. */
#define PMS_LARGEST_CACHED_COPY (256 << 20)

/* Files of containers that are kept open until they can be cached. */
#define PMS_MOST_HELD_FILES 256

struct pms_binary {
    const char *path;
    struct pms_build_id id;
    uint64_t inode; /* identifies the file while the build id is unknown */
    int pid;        /* a process that mapped it; -1 for the kernel and its modules */
    int held_fd;    /* a file of another root, which may be gone by the end; or 0 */
};

/* A zeroed set is empty. */
struct pms_binaries {
    PMS_VECTOR(struct pms_binary) list;
    struct pms_intern keys;
    size_t holds_left;
};

/* Copies the path. `*kept`, if given, is the set's entry until the next addition. */
PMS_MUST_USE struct pms_error *pms_binaries_add(struct pms_binaries *binaries,
                                                struct pms_binary binary, struct pms_binary **kept);

/* Reads a missing build id from the file, if the file is still the one that was mapped. */
void pms_binary_identify(struct pms_binary *binary);

/* Appends the contents of the feature that lists build ids. */
void pms_binaries_describe(struct pms_binaries *binaries, struct pms_text *out);

struct pms_caching {
    bool copies;   /* programs that cannot be linked into the cache are copied */
    bool kallsyms; /* takes tens of milliseconds, once for each kernel */
};

/* Puts the files in perf's build-id cache, as far as that is possible. */
PMS_MUST_USE struct pms_error *pms_binaries_cache(const struct pms_binaries *binaries,
                                                  struct pms_caching caching);

void pms_binaries_release(struct pms_binaries *binaries);
