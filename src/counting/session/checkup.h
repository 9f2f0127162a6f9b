/* What can be counted on this machine by this user, found by trying. */
#pragma once

#include "hardware/context/context.h"

struct pms_checkup_item {
    const char *topic;
    enum pms_checkup_grade { PMS_WORKS, PMS_LIMITED, PMS_FAILS } verdict;
    const char *detail; /* what was found, and any remedy */
};

struct pms_checkup {
    PMS_VECTOR(struct pms_checkup_item) findings;
    struct pms_arena arena;
};

PMS_MUST_USE struct pms_error *pms_checkup_run(struct pms_context *context,
                                               struct pms_checkup *checkup);
void pms_checkup_release(struct pms_checkup *checkup);
