/* One total for an event that perf lists for each type of core, so that runs can be compared. */
#pragma once

#include "counting/saved/reader.h"

/*
 * Appends the latest result's counts to `counts`, and then the totals: "cycles:u" for
 * "cpu_core/cycles/u" and "cpu_atom/cycles/u". `errors` gets the stated error of each, if any.
 */
PMS_MUST_USE struct pms_error *pms_saved_merge_types(const struct pms_saved *saved,
                                                     struct pms_result *counts,
                                                     struct pms_series *errors);
