/*
 * perf scales a task's count on each type of core up to the task's whole time, so that their sum
 * is too large. Counts of whole CPUs are not scaled so, and do add up.
 */
#pragma once

#include "counting/saved/reader.h"

#define PMS_MAX_CORE_TYPES 8

/* The rows of one event in one scope, one for each type of core. */
struct pms_turns {
    const struct pms_count *rows[PMS_MAX_CORE_TYPES];
    size_t count;
    enum pms_saved_target target;
    const struct pms_count *clock; /* task-clock or cpu-clock of the same run, or NULL */
};

/* Corrects the plain sum of the rows. It is not counted if nothing shows whose they are. */
void pms_turns_merge(const struct pms_turns *turns, struct pms_count *sum);

/* For counts from a machine that is not described: whether this is the name of a core's PMU. */
bool pms_turns_is_core_type(const char *pmu);
