/* The records that change threads and maps. */
#pragma once

#include "sampling/stream/locate.h"

/* Applies one. `*whole` is false, and nothing changes, when it is too short for its contents. */
PMS_MUST_USE struct pms_error *pms_change_apply(struct pms_tasks *tasks,
                                                struct pms_locator *locator,
                                                const unsigned char *record, bool *whole);
