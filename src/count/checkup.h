/* What can be counted on this machine by this user, found by trying. */
#pragma once

#include "context/context.h"

struct pms_finding {
    const char *topic;
    enum pms_verdict { PMS_WORKS, PMS_LIMITED, PMS_FAILS } verdict;
    const char *detail; /* what was found, and any remedy */
};

struct pms_checkup {
    PMS_VECTOR(struct pms_finding) findings;
    struct pms_arena arena;
};

PMS_MUST_USE struct pms_error *pms_checkup_run(struct pms_context *context,
                                               struct pms_checkup *checkup);
void pms_checkup_release(struct pms_checkup *checkup);
