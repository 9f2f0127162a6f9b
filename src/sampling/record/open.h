/* Opens a selection's events on a target. */
#pragma once

#include "sampling/record/opened.h"

/*
 * Fits the samplers to the target and the kernel, and opens them disabled. With a child and no
 * delay, its exec enables them.
 */
PMS_MUST_USE struct pms_error *pms_open_selection(struct pms_selection *selection,
                                                  const struct pms_target *target, bool delayed,
                                                  struct pms_opened *opened);
