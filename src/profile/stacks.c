#include "profile/stacks.h"

struct pms_error *pms_stacks_add(struct pms_stacks *stacks, uint32_t owner, const uint32_t *frames,
                                 size_t depth, bool reverse, uint64_t period)
{
    PMS_TRY(pms_vector_reserve(&stacks->key, depth + 1));
    uint32_t *key = stacks->key.items;
    key[0] = owner;
    for (size_t i = 0; i < depth; i++)
        key[reverse ? depth - i : i + 1] = frames[i];
    size_t index;
    PMS_TRY(pms_intern_add(&stacks->distinct, key, (depth + 1) * sizeof(*key), &index));
    if (index == stacks->tallies.count)
        PMS_TRY(pms_vector_resize(&stacks->tallies, index + 1));
    pms_tally_add(&stacks->tallies.items[index], (struct pms_tally){1, period});
    return NULL;
}

void pms_stacks_release(struct pms_stacks *stacks)
{
    pms_intern_release(&stacks->distinct);
    pms_vector_release(&stacks->tallies);
    pms_vector_release(&stacks->key);
}
