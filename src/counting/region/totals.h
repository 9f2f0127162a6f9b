/* From summed snapshots to values. `totals` has a probe's layout, and is adjusted in place. */
#pragma once

#include "counting/region/probe.h"

/* Each event's estimate, or NaN. Allocates nothing. */
void pms_totals_estimate(const struct pms_probe *probe, struct pms_counter_reading *totals,
                         double *values, size_t count);

/* The result lives until the probe's next one. */
PMS_MUST_USE struct pms_error *pms_totals_summarise(struct pms_probe *probe,
                                                    struct pms_counter_reading *totals,
                                                    const struct pms_result **result);
