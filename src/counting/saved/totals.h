/* Sums of saved results: intervals into their run, and all the runs of a file into one result. */
#pragma once

#include "counting/result/repeat.h"
#include "counting/saved/saved.h"

/* Appends the counts and metrics of one run of a repeated measurement. */
PMS_MUST_USE struct pms_error *pms_saved_pick_run(const struct pms_result *all, size_t index,
                                                  struct pms_result *run);

/* `intervals` starts zeroed. Their metrics are left out, as they do not add up. */
PMS_MUST_USE struct pms_error *pms_intervals_add(struct pms_repeat *intervals,
                                                 const struct pms_result *interval);

/* Makes intervals->total their sum. */
PMS_MUST_USE struct pms_error *pms_intervals_finish(struct pms_repeat *intervals);

/*
 * To estimate what the sum lacks where an event missed a whole interval, give each interval to
 * `times` too. It starts zeroed, and is left so.
 */
PMS_MUST_USE struct pms_error *pms_intervals_time(struct pms_repeat *times,
                                                  const struct pms_result *interval);
PMS_MUST_USE struct pms_error *pms_intervals_fill_gaps(struct pms_result *sum,
                                                       struct pms_repeat *times);

/* Every run of a file. A zeroed one is empty. */
struct pms_saved_runs {
    struct pms_repeat all;
    /*
     * Text has the means of repeated runs and their spreads, but no single runs. These then stand
     * for the runs in `all`: none, or one for each count. One of no runs means an unknown spread.
     */
    PMS_VECTOR(struct pms_summary) stated_counts;
    struct pms_summary stated_elapsed;
};

/* Reads the file to its end. */
PMS_MUST_USE struct pms_error *pms_saved_gather(struct pms_saved *saved,
                                                struct pms_saved_runs *runs);

void pms_saved_runs_release(struct pms_saved_runs *runs);
