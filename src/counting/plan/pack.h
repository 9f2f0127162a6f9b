/* Packs sets of events, which may overlap, into the fewest groups, keeping each set whole. */
#pragma once

#include "base/vector.h"
#include "counting/plan/fit.h"

/* A run of the problem's `items`, which are indexes of its needs. */
struct pms_wish {
    size_t first, count;
};

struct pms_pack_problem {
    struct pms_fit empty; /* each wish fits in it */
    const struct pms_need *needs;
    size_t need_count;
    PMS_VECTOR(struct pms_wish) wishes;
    struct pms_indexes items;
};

/* Fills `group_of` for each wish. Groups are numbered from 0. The result is repeatable. */
PMS_MUST_USE struct pms_error *pms_pack(const struct pms_pack_problem *problem, size_t *group_of,
                                        size_t *groups);
