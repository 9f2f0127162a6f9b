/* One thread's early running time: how much of it the early clock watched, and what that saw. */
#pragma once

#include "sampling/stream/early_stacks.h"

/* The early clock of a recording. */
struct pms_early_clock {
    uint64_t period;                 /* 0 if there is none */
    uint64_t spell_begin, spell_end; /* of the last; the end is 0 while it lasts */
    uint32_t unseen_stack;           /* of the ticks that gave no sample; or PMS_NO_STACK */
};

/* A zeroed one is over. */
struct pms_early_life {
    uint64_t kin, begun;
    uint64_t ran, left; /* of the early time */
    uint64_t unsampled; /* early time that nothing stands for yet */
    uint64_t watched;   /* early time within spells, since the last tick that is known */
    bool follows_exec, has_lent;
};

/* Threads are akin if they are of one kind, and either all or none of them have called exec. */
void pms_early_life_join(struct pms_early_life *life, uint32_t kind,
                         const struct pms_early_stacks *stacks);

void pms_early_life_run(struct pms_early_life *life, const struct pms_early_clock *clock,
                        uint64_t from, uint64_t to);

/* Up to two come at once: of the ticks that gave no sample, and then of the one that did. */
struct pms_early_sightings {
    struct pms_early_sighting items[2];
    size_t count;
};

/* For a sample of the early clock. */
struct pms_early_sightings pms_early_life_tick(struct pms_early_life *life,
                                               const struct pms_early_clock *clock, uint64_t now,
                                               uint32_t stack);

/* For a sample of a clock that did not start with the thread, which needs no early one. */
struct pms_early_sightings pms_early_life_sample(struct pms_early_life *life, uint64_t period,
                                                 uint64_t now, uint32_t stack);

/* For what was watched after the early clock's last sample, once no more can come. */
struct pms_early_sightings pms_early_life_end(struct pms_early_life *life,
                                              const struct pms_early_clock *clock, uint64_t now);
