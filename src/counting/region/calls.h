/* What the calls of a region add up to, once the cost of measuring them is taken off. */
#pragma once

#include "counting/region/probe.h"

/* What a begin and its end add to one slot of a snapshot. */
struct pms_call_overhead {
    uint64_t own;    /* in their own region */
    uint64_t nested; /* in each region around it */
};

/* Of the calls in which something was counted. */
struct pms_call_spread {
    double count, mean, squares;
};

/* One thread adds to these, while any other may read them. */
struct pms_calls {
    uint64_t count;
    struct pms_counter_reading *totals; /* for each slot */
    uint64_t *taken_off;                /* for each slot */
    struct pms_call_spread *spreads;    /* for each event, and then the time */
};

PMS_MUST_USE struct pms_error *
pms_calls_init(struct pms_calls *calls, const struct pms_probe *probe, struct pms_arena *arena);

/* A call that has ended. Adding it overwrites `end` and `values`. */
struct pms_call {
    const struct pms_counter_reading *start;
    struct pms_counter_reading *end;
    uint64_t nested; /* how many calls ended inside it */
    double *values;  /* room for each event */
};

/* Neither allocates nor locks. */
void pms_calls_add(struct pms_calls *calls, const struct pms_probe *probe,
                   const struct pms_call_overhead *overheads, struct pms_call call);

void pms_calls_merge(struct pms_calls *sum, const struct pms_calls *part,
                     const struct pms_probe *probe);

/* The sample's standard deviation, or NaN below two calls. */
double pms_call_spread_stddev(struct pms_call_spread spread);

static inline size_t pms_probe_events(const struct pms_probe *probe)
{
    return probe->session->request->events.events.count;
}
