/* The records that change threads and maps. */
#pragma once

#include "sampling/stream/locate.h"
#include "sampling/stream/task_event.h"

/* Applies one. `*whole` is false, and nothing changes, when it is too short for its contents. */
PMS_MUST_USE struct pms_error *pms_change_apply(struct pms_tasks *tasks,
                                                struct pms_locator *locator,
                                                const unsigned char *record, bool *whole);

/* What a PERF_RECORD_MMAP or PERF_RECORD_MMAP2 says. False if it is too short. */
bool pms_map_record_decode(const unsigned char *record, struct pms_map_record *map);

/* Adds a record's own fields to those of its trailer. False if it is no whole task event. */
bool pms_task_event_decode(const unsigned char *record, struct pms_task_event *event);
