/* Which reader a file needs, by its content. */
#pragma once

#include "hardware/tables/reader.h"

struct pms_import_format {
    pms_read_function *read;
    bool from_vendor;
    bool names_its_cpus; /* so that it is used even where a mapfile above it is silent */
};

/* NULL for a file that is no table. */
const struct pms_import_format *pms_import_format_of(const struct pms_imported_file *file);
