/* The change between two sets of runs, estimated so that a few disturbed runs cannot hide it. */
#pragma once

#include "counting/compare/interval.h"

/* Every run has a value. */
struct pms_contest {
    struct pms_runs baseline, other;
    bool paired;           /* the runs with the same index were made in the same round */
    bool higher_is_better; /* so that a disturbance lowers the value */
    double confidence;
};

struct pms_estimate {
    struct pms_change change;
    size_t outliers; /* runs of either side that `change` leaves out */
    double with_outliers;
};

PMS_MUST_USE struct pms_error *pms_estimate_change(const struct pms_contest *contest,
                                                   struct pms_estimate *estimate);

/* The same change, seen so that more is always worse. */
struct pms_change pms_harm(struct pms_change change, bool higher_is_better);

/*
 * About how many runs of each side would put the interval on one side of the limit, four times in
 * five, if the estimate is right. Infinite when no number that can be run would.
 */
double pms_runs_needed(struct pms_change harm, size_t runs, double limit, double confidence);
