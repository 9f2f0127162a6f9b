/* mapfile.csv, as the kernel and Intel write it: which file or folder is for which CPUs. */
#pragma once

#include "hardware/tables/draft.h"

#define PMS_MAX_MAPFILE_ROWS 10000

struct pms_mapfile_row {
    const char *cpus;
    const char *target; /* relative to the mapfile, without a slash at either end */
    const char *type;
    const char *core_pmu; /* "" unless the row is for one of Intel's core types */
    struct pms_place place;
};

struct pms_mapfile_rows PMS_VECTOR_OF(struct pms_mapfile_row);

/* Appends the sound rows, whose strings live as long as the draft, and reports the others. */
PMS_MUST_USE struct pms_error *pms_mapfile_read(struct pms_draft *draft,
                                                const struct pms_imported_file *file,
                                                struct pms_mapfile_rows *rows);
