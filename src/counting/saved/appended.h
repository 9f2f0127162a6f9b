/*
 * Finds where one run ends and the next begins, in rows that have nothing between them. An event
 * that comes again may also be one run's, if it was counted in several groups.
 */
#pragma once

#include "counting/saved/reader.h"

/* Appends the index of the first row of each run after the first. */
PMS_MUST_USE struct pms_error *pms_saved_find_runs(const struct pms_saved *saved,
                                                   struct pms_indexes *starts);
