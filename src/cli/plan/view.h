/* A plan with what its reports add: where each group counts, and which groups a metric reads. */
#pragma once

#include "counting/session/request.h"
#include "render/sink.h"

struct group_view {
    const char *scope;         /* its one scope, or "all" */
    struct pms_strings scopes; /* every scope that it counts in */
};

struct metric_view {
    const char *name, *pmu;
    const char *missing;       /* why it will lack an input, or NULL */
    struct pms_indexes groups; /* ascending */
    bool whole;                /* it lacks no input, and on each PMU its events share one group */
};

struct plan_view {
    const struct pms_event_list *events;
    const struct pms_plan *plan;
    struct pms_scopes scopes;
    PMS_VECTOR(struct group_view) groups;
    PMS_VECTOR(struct metric_view) metrics;
};

PMS_MUST_USE struct pms_error *plan_view_make(const struct pms_request *request,
                                              const struct pms_target *target,
                                              struct plan_view *view);
void plan_view_release(struct plan_view *view);

/* Why the encoding will give no count, or NULL. */
const char *plan_view_obstacle(const struct pms_encoding *encoding);

/* "fixed1", "3", or nothing for a member that takes no counter. */
void plan_view_counter(const struct pms_group_member *member, struct pms_text *out);

void plan_print_text(const struct plan_view *view, struct pms_sink *sink);
void plan_print_csv(const struct plan_view *view, struct pms_text *out);
void plan_print_json(const struct plan_view *view, struct pms_text *out);
