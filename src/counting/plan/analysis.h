/* What follows from a plan: where each group counts, and which groups a metric reads. */
#pragma once

#include "counting/plan/plan.h"
#include "hardware/scope/scope.h"

struct pms_analysed_group {
    const char *scope;         /* its one scope, or "all" */
    struct pms_strings scopes; /* every scope that it counts in */
};

struct pms_analysed_metric {
    const char *name, *pmu;
    const char *missing;       /* why it will lack an input, or NULL */
    struct pms_indexes groups; /* ascending */
    bool whole;                /* it lacks no input, and on each PMU its events share one group */
};

struct pms_plan_analysis {
    const struct pms_event_list *events;
    const struct pms_plan *plan;
    struct pms_scopes scopes;
    PMS_VECTOR(struct pms_analysed_group) groups;
    PMS_VECTOR(struct pms_analysed_metric) metrics;
};

PMS_MUST_USE struct pms_error *pms_plan_analyse(const struct pms_event_list *events,
                                                const struct pms_plan *plan,
                                                enum pms_scope_kind kind, unsigned cache_level,
                                                struct pms_plan_analysis *analysis);
void pms_plan_analysis_release(struct pms_plan_analysis *analysis);

/* Why the encoding will give no count, or NULL. */
const char *pms_encoding_obstacle(const struct pms_encoding *encoding);

/* The first group of the PMU from `index` on, or the number of groups. */
size_t pms_plan_next_group(const struct pms_plan *plan, const struct pms_pmu *pmu, size_t index);

/* Whether two instances of a device have the same groups. */
bool pms_plan_pmus_alike(const struct pms_plan_analysis *analysis, const struct pms_pmu *a,
                         const struct pms_pmu *b);
