/* perf files a device's count under the CPU that reads it. This puts it where the device sits. */
#pragma once

#include "counting/saved/match.h"

/* Starts zeroed. */
struct pms_placing {
    struct pms_scopes scopes;
    struct pms_strings labels; /* where each column's rows belong, or NULL; empty if none moves */
};

/* Judges by the first result of a file of perf's, and adds a note to the matcher's. */
PMS_MUST_USE struct pms_error *pms_placing_start(struct pms_placing *placing,
                                                 struct pms_matcher *matcher,
                                                 const struct pms_result *first);

void pms_placing_apply(const struct pms_placing *placing, const struct pms_matcher *matcher,
                       struct pms_result *result);

void pms_placing_release(struct pms_placing *placing);
