#pragma once

#include "counting/plan/pack.h"

/*
 * Tries to repack two or more groups into one fewer, and changes nothing if it fails. It adds to
 * `offers` each time it tries a wish in a group, and gives up at `most_offers`.
 */
PMS_MUST_USE struct pms_error *pms_squeeze(const struct pms_pack_problem *problem, size_t *group_of,
                                           size_t *groups, size_t *offers, size_t most_offers);
