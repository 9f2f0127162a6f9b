/*
 * The ways to split a core's time at the top-down method's first level. Split 0 is the tables' own
 * tree, and the others are those of the rule TopdownFallbacks. Binding keeps the first that has
 * all its inputs, or else the one that lacks the least.
 */
#pragma once

#include "counting/metric/metric.h"

#define PMS_MOST_SPLITS 8

struct pms_split_member {
    struct pms_defined_metric metric;
    unsigned split;
};

struct pms_split_members PMS_VECTOR_OF(struct pms_split_member);

/* Appends the metrics of splits 1 and up. */
PMS_MUST_USE struct pms_error *pms_split_list_fallbacks(struct pms_context *context,
                                                        const struct pms_pmu *core,
                                                        struct pms_split_members *members);

/* Selects a metric for the case that its split is kept. Only those `at_top` decide that. */
PMS_MUST_USE struct pms_error *pms_metrics_add_to_split(struct pms_metrics *metrics,
                                                        const struct pms_split_member *member,
                                                        bool at_top);

/* The split that binding kept. `core` is NULL unless the cores are mixed. */
unsigned pms_metrics_split(const struct pms_metrics *metrics, const struct pms_pmu *core);
