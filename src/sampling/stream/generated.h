/*
 * What names generated code depends on the process and the time: a forked child writes new code
 * into memory that it inherited, and a runtime uses addresses again. So such locations are found
 * twice.
 */
#pragma once

#include "sampling/stream/locate.h"

/* Changes locations in generated code to those that hold for this process at this time. */
PMS_MUST_USE struct pms_error *pms_locator_refine(struct pms_locator *locator,
                                                  const struct pms_tasks *tasks,
                                                  const struct pms_sample *sample,
                                                  uint32_t *locations, size_t count);
