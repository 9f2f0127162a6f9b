/* The distinct call stacks of a profile, each with the samples that had it. Zeroed, it is empty. */
#pragma once

#include "base/intern.h"

struct pms_tally {
    uint64_t samples, period;
};

static inline void pms_tally_add(struct pms_tally *sum, struct pms_tally more)
{
    sum->samples += more.samples;
    sum->period += more.period;
}

struct pms_stacks {
    struct pms_intern distinct; /* an owner, then the frames */
    PMS_VECTOR(struct pms_tally) tallies;
    PMS_VECTOR(uint32_t) key;
};

struct pms_stack {
    uint32_t owner; /* keeps otherwise equal stacks apart: a row, or an event */
    uint32_t depth;
    const uint32_t *frames;
    struct pms_tally tally;
};

/* With `reverse`, the frames are kept last to first. */
PMS_MUST_USE struct pms_error *pms_stacks_add(struct pms_stacks *stacks, uint32_t owner,
                                              const uint32_t *frames, size_t depth, bool reverse,
                                              uint64_t period);

static inline struct pms_stack pms_stacks_get(const struct pms_stacks *stacks, size_t index)
{
    struct pms_interned entry = stacks->distinct.entries.items[index];
    const uint32_t *words = (const uint32_t *)entry.bytes;
    return (struct pms_stack){words[0], (uint32_t)(entry.size / sizeof(*words) - 1), words + 1,
                              stacks->tallies.items[index]};
}

void pms_stacks_release(struct pms_stacks *stacks);
