/* The count behind an operand, from the scope or scopes that its view names. */
#pragma once

#include "counting/metric/state.h"

struct pms_input_reading {
    double value; /* NaN with any problem */
    double coverage;
    enum {
        PMS_READ_FINE,
        PMS_READ_ABSENT,     /* the machine or the file has no such thing */
        PMS_READ_FAILED,     /* see `failed` */
        PMS_READ_NO_COUNTER, /* the event has none in the scope */
        PMS_READ_NO_SOURCES, /* the number of PMU instances is not known */
        PMS_READ_NO_DETAIL,  /* saved counts lack the number of counters, or their time */
        PMS_READ_NOT_SPLIT,  /* there are no counts by this kind of scope */
        PMS_READ_NO_SCOPE,
        PMS_READ_UNPLACED, /* a device in the scope "unknown" may or may not belong to it */
    } problem;
    const struct pms_count *failed;
};

/* Does, once for an interval, the part of the work that every scope shares. */
void pms_operand_prepare(struct pms_operand *operand, const struct pms_metric_inputs *inputs);

struct pms_input_reading pms_operand_read(const struct pms_metrics *metrics,
                                          const struct pms_operand *operand,
                                          const struct pms_metric_inputs *inputs, size_t scope);

/* Why a reading has a problem. NULL means no memory. */
const char *pms_input_reading_explain(const struct pms_metrics *metrics,
                                      const struct pms_operand *operand,
                                      const struct pms_input_reading *reading,
                                      struct pms_arena *arena);

static inline bool pms_scope_is_unknown(const struct pms_scopes *scopes, size_t scope)
{
    return scope + 1 == scopes->list.count && pms_equal(scopes->list.items[scope].label, "unknown");
}
