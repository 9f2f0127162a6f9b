/* Numbers the kinds of threads, from 1. In one process, "worker-7" and "worker-12" are of one kind.
 */
#pragma once

#include "base/intern.h"

/* Start with the names, which are borrowed and may grow. */
struct pms_name_kinds {
    const struct pms_strings *comms;
    struct pms_intern stems;
    struct pms_numbers by_comm; /* a stem plus one; or 0 */
    struct pms_map by_name;     /* and process */
};

/* `process` is 0 for a process's first thread, whose kind is its exact name: `cc` is not `cc1`. */
PMS_MUST_USE struct pms_error *pms_name_kind(struct pms_name_kinds *kinds, uint32_t comm,
                                             int32_t process, uint32_t *kind);

void pms_name_kinds_release(struct pms_name_kinds *kinds);
