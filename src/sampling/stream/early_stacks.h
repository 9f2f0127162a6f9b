/*
 * A thread's clock starts with the thread, so it misses one that ends within a period, and strikes
 * all the others at the same point of their work. The early running time of threads that are akin
 * is therefore shared out over the stacks that a finer clock took of some of them. Zeroed, it is
 * empty.
 */
#pragma once

#include "sampling/stream/ledger.h"

struct pms_early_stacks {
    PMS_VECTOR(struct pms_early_pool) pools;
    struct pms_map by_kin;
    uint64_t lent, unplaced; /* nanoseconds that got a stack, and that got none */
};

struct pms_early_sighting {
    uint64_t time, weight;
    uint32_t stack; /* PMS_NO_STACK for a thread that was too short even for the finer clock */
    bool is_first;  /* of its thread */
};

/* Pieces that have waited for it may become ready in the ledger. */
PMS_MUST_USE struct pms_error *pms_early_stacks_add(struct pms_early_stacks *stacks, uint64_t kin,
                                                    struct pms_early_sighting sighting,
                                                    struct pms_ledger *ledger);

/* Whether the kin's stacks are many and recent, and so say more than a thread's own samples. */
bool pms_early_stacks_abound(const struct pms_early_stacks *stacks, uint64_t kin, uint64_t now);

/* Cuts the piece up for the ledger: at once if the stacks abound, or else when there are enough. */
PMS_MUST_USE struct pms_error *pms_early_stacks_lend(struct pms_early_stacks *stacks, uint64_t kin,
                                                     struct pms_time_piece piece, uint64_t now,
                                                     struct pms_ledger *ledger);

/* Gives the ledger the pieces that still wait. */
PMS_MUST_USE struct pms_error *pms_early_stacks_finish(struct pms_early_stacks *stacks,
                                                       struct pms_ledger *ledger);

void pms_early_stacks_release(struct pms_early_stacks *stacks);
