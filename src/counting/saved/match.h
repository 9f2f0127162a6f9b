/* Which saved rows are the events that a metric names: by their names, or by what they encode. */
#pragma once

#include "base/intern.h"
#include "counting/metric/source.h"

/* The rows of one event on one PMU, in whatever scope. */
struct pms_saved_column {
    const char *event;         /* as saved */
    const char *pmu;           /* from the row or the event's name; "" for a total */
    const char *bare;          /* `event` without its PMU */
    size_t resolved;           /* in the matcher's `events`, or PMS_NONE */
    struct pms_indexes inputs; /* those that it is a part of */
};

/* An event that a metric needs. */
struct pms_saved_input {
    bool over_core_types; /* its parts are different types of core */
    bool is_elapsed;      /* duration_time, which comes from the result and not from a row */
    bool is_tool;
};

/* Start with {.events.context = context}. */
struct pms_matcher {
    struct pms_event_list events;
    PMS_VECTOR(struct pms_saved_column) columns;
    struct pms_intern names; /* of their events and PMUs */
    struct pms_map by_names;
    PMS_VECTOR(struct pms_saved_input) inputs;
    bool several_pmus; /* some event has columns for more than one */
    bool timeless;     /* only a row could tell how long the counts took */
    bool user_only;    /* every column has the modifier u */
    bool resolved;
    struct pms_map by_trait; /* from the hash of a name or an encoding to its last link */
    PMS_VECTOR(struct pms_column_link) links;
    struct pms_strings notes;
    struct pms_arena arena;
};

/* Takes the columns from the first result, whose strings must outlive the matcher. */
PMS_MUST_USE struct pms_error *pms_matcher_start(struct pms_matcher *matcher,
                                                 const struct pms_result *first);

/* Puts the columns that the machine knows into `events`, once. */
PMS_MUST_USE struct pms_error *pms_matcher_resolve(struct pms_matcher *matcher);

/* Whether the column's rows include this one of its event's encodings. */
bool pms_column_counted_on(const struct pms_saved_column *column,
                           const struct pms_encoding *encoding);

/* PMS_NONE for an event that the first result did not have. */
size_t pms_matcher_column(const struct pms_matcher *matcher, const struct pms_count *row);

PMS_MUST_USE struct pms_error *pms_matcher_probe(struct pms_matcher *matcher, const char *name,
                                                 const struct pms_pmu *core,
                                                 enum pms_presence *presence);

/* Whether some column is that event. */
PMS_MUST_USE struct pms_error *pms_matcher_has(struct pms_matcher *matcher, const char *name,
                                               const struct pms_pmu *core, bool *has);

/* Adds an input. PMS_ERROR_NOT_FOUND when no column is that event. */
PMS_MUST_USE struct pms_error *pms_matcher_find(struct pms_matcher *matcher, const char *name,
                                                const struct pms_pmu *core,
                                                struct pms_metric_event *event);

void pms_matcher_release(struct pms_matcher *matcher);
