/* The events that explain waits, and the running time of brief threads. */
#pragma once

#include "sampling/record/opened.h"

/* Adds the events that this user may open to a selection that is built. */
PMS_MUST_USE struct pms_error *pms_select_wait_events(struct pms_selection *selection);

/*
 * Where a cgroup is watched, the tracker still hears from the whole machine. This moves its switch
 * records to an event of that cgroup, or the threads outside would pass for its own.
 */
PMS_MUST_USE struct pms_error *pms_confine_switches(struct pms_selection *selection,
                                                    const struct pms_opened *opened);

/* Once the others are open: describes the event of looks, which the kernel never hears of. */
PMS_MUST_USE struct pms_error *pms_select_look_event(struct pms_selection *selection);

/* The one that is always on; or PMS_NONE where the kernel gives no stack at a switch. */
size_t pms_steady_switch_sampler(const struct pms_selection *selection);
