/* Where metrics get their inputs from: events that are about to be counted, or saved counts. */
#pragma once

#include "counting/metric/metric.h"
#include "hardware/expr/expr.h"

enum pms_presence { PMS_EVENT_UNKNOWN, PMS_EVENT_KNOWN, PMS_EVENT_COUNTABLE };

struct pms_metric_event {
    size_t index;
    double scale; /* the count's value over the counter's */
    bool is_tool;
    size_t sources; /* for counts that do not say how many PMU instances they sum, or 0 */
    size_t devices; /* likewise, the counters of an uncore event in the whole machine, or 0 */
    bool off_cores; /* known to be no event of a core PMU */
};

/* `core` is the core type that a formula is for, or NULL. */
struct pms_metric_source {
    /* NaN when it is not known. */
    struct pms_error *(*literal)(struct pms_metric_source *source, enum pms_literal literal,
                                 const struct pms_pmu *core, double *value);
    struct pms_error *(*probe)(struct pms_metric_source *source, const char *name,
                               const struct pms_pmu *core, enum pms_presence *presence);
    /* Any error but a mishap becomes the reason for a missing input. */
    struct pms_error *(*find)(struct pms_metric_source *source, const char *name,
                              const struct pms_pmu *core, struct pms_metric_event *event);
    /* Whether find() would lead to a count: one that is saved, or that the kernel allows. */
    struct pms_error *(*supplies)(struct pms_metric_source *source, const char *name,
                                  const struct pms_pmu *core, bool *supplied);
    /* Gets a metric's events, and gives the `use` of the first. If NULL, a use is an event's index.
     */
    struct pms_error *(*bundle)(struct pms_metric_source *source, struct pms_bundle bundle,
                                const size_t *events, size_t *first_use);
};

PMS_MUST_USE struct pms_error *pms_metrics_bind_source(struct pms_metrics *metrics,
                                                       struct pms_metric_source *source);

/* A literal's value on the context's machine; NaN when the machine does not tell. */
PMS_MUST_USE struct pms_error *pms_literal_read(struct pms_context *context,
                                                enum pms_literal literal,
                                                const struct pms_pmu *core, bool whole_cores,
                                                double *value);

/* Resolves a name in a list that is never counted. `event` is NULL if it is no event. */
PMS_MUST_USE struct pms_error *pms_events_probe(struct pms_event_list *list, const char *name,
                                                const struct pms_pmu *core,
                                                const struct pms_event **event);

/* What the rule StandIns puts in an event's place. All NULL where it puts nothing. */
struct pms_stand_in {
    const struct pms_pmu *core;
    const char *event, *name; /* `name` is an event's or a metric's */
    const char *note;         /* for the user, or NULL */
};

PMS_MUST_USE struct pms_error *pms_stand_in_find(struct pms_context *context,
                                                 const struct pms_pmu *core, const char *name,
                                                 struct pms_stand_in *stand_in);

/* What a source says of an event. */
enum pms_presence pms_event_presence(const struct pms_event *event);
struct pms_metric_event pms_event_as_input(const struct pms_event *event, size_t index);
