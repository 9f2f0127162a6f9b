/* "Did you mean": offer every known name, then take the nearest. */
#pragma once

#include "base/common.h"

#define PMS_LONGEST_SUGGESTION 127

/* Start with {.typed = word}. `best` stays empty when nothing is near enough. */
struct pms_suggestion {
    const char *typed;
    char best[PMS_LONGEST_SUGGESTION + 1];
    size_t distance;
};

void pms_suggestion_offer(struct pms_suggestion *suggestion, const char *name);
