/* Opens the very file that a running process has mapped. */
#pragma once

#include "sampling/symbols/build_id.h"

struct pms_mapped_file {
    const char *path; /* as the process sees it */
    struct pms_build_id id;
    uint64_t inode;      /* identifies the file while the build id is unknown */
    int task;            /* that maps it */
    uint64_t start, end; /* of the mapping, through which root reaches a deleted file; or 0 */
};

/* Looks in the process's own root if need be. Gives the file's build id, or -1 if it is gone. */
int pms_mapped_file_open(const struct pms_mapped_file *file, struct pms_build_id *id);
