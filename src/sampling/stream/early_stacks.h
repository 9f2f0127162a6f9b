/*
 * A thread's clock starts with the thread, so it misses one that ends within a period, and strikes
 * all the others at the same point of their work. The early running time of threads that are akin
 * is therefore shared out over the stacks that a finer clock took of some of them. Zeroed, it is
 * empty.
 */
#pragma once

#include "sampling/stream/ledger.h"

struct pms_early_stacks {
    PMS_VECTOR(struct pms_early_kin) kins;
    struct pms_map by_key;
    uint64_t lent, unplaced; /* nanoseconds that got a stack, and that got none */
    uint64_t roughly_lent;   /* of the first, to threads that have only a sample or two */
};

struct pms_early_sighting {
    uint64_t time, weight;
    uint32_t stack; /* PMS_NO_STACK for a thread that was too short even for the finer clock */
    bool is_first;  /* of its thread */
};

/* Pieces that have waited for it may become ready in the ledger. */
PMS_MUST_USE struct pms_error *pms_early_stacks_add(struct pms_early_stacks *stacks, uint64_t key,
                                                    struct pms_early_sighting sighting,
                                                    struct pms_ledger *ledger);

/* Whether the kin's stacks are many and recent, and so say more than a thread's own samples. */
bool pms_early_stacks_abound(const struct pms_early_stacks *stacks, uint64_t key, uint64_t now);

struct pms_life_span {
    uint64_t age, running;
};

/* One of the kin has ended, with this much early running time. */
PMS_MUST_USE struct pms_error *pms_early_stacks_count_life(struct pms_early_stacks *stacks,
                                                           uint64_t key, struct pms_life_span life);

/* A thread that goes beyond either of these is no longer like its kin. */
struct pms_life_span pms_early_stacks_limits(const struct pms_early_stacks *stacks, uint64_t key);

/* The ledger gets the piece in slices, once the stacks around its time have been seen. */
PMS_MUST_USE struct pms_error *pms_early_stacks_borrow(struct pms_early_stacks *stacks,
                                                       uint64_t key, struct pms_time_piece piece);

/* Gives the ledger the pieces that still wait. */
PMS_MUST_USE struct pms_error *pms_early_stacks_finish(struct pms_early_stacks *stacks,
                                                       struct pms_ledger *ledger);

void pms_early_stacks_release(struct pms_early_stacks *stacks);
