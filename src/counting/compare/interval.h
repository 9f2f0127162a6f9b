/* The relative change between the means of two sets of runs, with its confidence interval. */
#pragma once

#include "counting/result/result.h"

/* Fractions of the baseline: 0.02 is 2% more. A bound that the runs do not give is infinite. */
struct pms_change {
    double estimate, low, high;
    double error; /* the standard error of the estimate */
};

/*
 * Fieller's interval for a ratio, with Welch's degrees of freedom: it allows for the noise in the
 * baseline, and for unequal spreads. The bounds are NaN unless each side has two runs.
 */
struct pms_change pms_change_between(struct pms_summary baseline, struct pms_summary other,
                                     double confidence);

/* The same for runs made in pairs. What both runs of a pair share, such as a drift, cancels out. */
struct pms_change pms_change_in_pairs(struct pms_runs baseline, struct pms_runs other,
                                      double confidence);

/* The t for which Student's distribution puts `confidence` between -t and t. */
double pms_student_t(double confidence, double freedom);
