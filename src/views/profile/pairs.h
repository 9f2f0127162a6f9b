/*
 * A map from pairs of numbers to numbers, where the first of a pair is small and seldom has a
 * second partner. Most look-ups then read an array instead of hashing. Zeroed, it is empty.
 */
#pragma once

#include "base/map.h"
#include "base/vector.h"

struct pms_pairs {
    PMS_VECTOR(struct pms_first_partner {
        uint32_t partner;
        uint32_t successor; /* the value plus one; 0 without a partner */
    })
    first;
    struct pms_map others;
};

/* PMS_NONE when the pair is absent. */
static inline size_t pms_pairs_get(const struct pms_pairs *pairs, uint32_t index, uint32_t partner)
{
    if (index >= pairs->first.count)
        return PMS_NONE;
    if (pairs->first.items[index].partner == partner)
        return (size_t)pairs->first.items[index].successor - 1;
    return pms_map_get(&pairs->others, (uint64_t)partner << 32 | index);
}

/* The pair must be absent. */
PMS_MUST_USE static inline struct pms_error *pms_pairs_add(struct pms_pairs *pairs, uint32_t index,
                                                           uint32_t partner, size_t value)
{
    if (index >= pairs->first.count)
        PMS_TRY(pms_vector_resize(&pairs->first, (size_t)index + 1));
    if (pairs->first.items[index].successor)
        return pms_map_put(&pairs->others, (uint64_t)partner << 32 | index, value);
    pairs->first.items[index] = (struct pms_first_partner){partner, (uint32_t)value + 1};
    return NULL;
}

static inline void pms_pairs_release(struct pms_pairs *pairs)
{
    pms_vector_release(&pairs->first);
    pms_map_release(&pairs->others);
}
