/*
 * The built-in metrics that are shown beside a usual event when no metric was asked for, such as
 * instructions per cycle. Added tables do not change them, so none has to be opened.
 */
#pragma once

#include "counting/metric/metric.h"
#include "hardware/expr/program.h"

/* One of the two names in a ratio's formula. */
struct pms_ratio_input {
    const char *name;
    size_t step;
    double scale; /* a count as it is shown, over the counter's value that formulas expect */
};

struct pms_ratio_kind {
    const char *metric; /* "insn_per_cycle"; NULL for a plain rate per second */
    const char *words;  /* what perf puts after the number */
    const char *unit;
    double scale;
    struct pms_ratio_input event, over;
    const struct pms_program *program;
    struct pms_indexes slice;
    double *values; /* room for each step */
};

/* A zeroed one is empty. */
struct pms_ratio_kinds {
    struct pms_ratio_kind *items; /* an event's preferred ratio first, and the plain rate last */
    size_t count, capacity;
    struct pms_program *program;
    struct pms_arena arena;
};

/* Compiles those for which the list has both events. */
PMS_MUST_USE struct pms_error *pms_ratio_kinds_read(struct pms_ratio_kinds *kinds,
                                                    const struct pms_event_list *events);

void pms_ratio_kinds_release(struct pms_ratio_kinds *kinds);

/* Whether the event can stand for a kind's `event` or `over`. */
bool pms_ratio_takes(const char *input, const struct pms_event *event);

static inline bool pms_ratio_is_over_time(const struct pms_ratio_kind *kind)
{
    return pms_equal(kind->over.name, "duration_time");
}

/* The ratio as a metric, whose value is NaN if it has none. */
struct pms_metric_value pms_ratio_value(const struct pms_result *result,
                                        const struct pms_ratio *ratio);
