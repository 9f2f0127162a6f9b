/* One result's rows, summed into a count for each input and scope. */
#pragma once

#include "counting/saved/match.h"
#include "counting/saved/turns.h"

/* The counts of every input, by one kind of scope. */
struct pms_grid_view {
    bool used;
    struct pms_scopes scopes;
    struct pms_intern labels;           /* numbered as the scopes are */
    PMS_VECTOR(struct pms_count) cells; /* scope by scope; without a counter, `event` is NULL */
};

/* Start with the first three fields, and zero. */
struct pms_grid {
    const struct pms_matcher *matcher;
    const struct pms_strings *dies; /* the machine's labels, in the order of their numbers */
    unsigned kinds;                 /* bit k: sum by scope kind k too, if the labels allow it */
    struct pms_grid_view views[PMS_SCOPE_KINDS];
    PMS_VECTOR(struct pms_count) everywhere; /* for each input: times, and events without a scope */
    PMS_VECTOR(struct pms_grid_part) parts;
    /* Of the result being filled in. */
    bool from_perf;
    enum pms_saved_target target;
    bool saw_repeats; /* an event had several rows in one scope */
};

/* Takes the rows of one cgroup, or with NULL those that have none. */
PMS_MUST_USE struct pms_error *pms_grid_fill(struct pms_grid *grid, const struct pms_result *result,
                                             const char *cgroup, struct pms_metric_inputs *inputs);

void pms_grid_release(struct pms_grid *grid);
