/* The generic events that are usually read as a ratio, and so are best counted together. */
#pragma once

#include "counting/result/result.h"

struct pms_usual_ratio {
    const char *event, *over; /* generic names; a NULL `over` is the elapsed time */
    struct pms_ratio_kind kind;
};

/* An event's preferred divisor comes first. Ends with {0}. */
extern const struct pms_usual_ratio pms_usual_ratios[];
