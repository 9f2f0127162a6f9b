/*
 * Pieces of time without a stack, and the stacks that were seen of others like them. Each piece
 * waits to draw from those that were seen nearest to it in time, before or after. Zeroed, it is
 * empty.
 */
#pragma once

#include "sampling/stream/time_piece.h"

struct pms_stack_pool {
    PMS_VECTOR(struct pms_seen_place) seen;
    size_t first; /* of the present batch; before it lies the last */
    struct pms_time_pieces debts;
    uint32_t turn;
};

/* Takes each piece whose turn has come. It may draw from the pool, but not add to it. */
struct pms_payee {
    struct pms_error *(*pay)(void *context, struct pms_time_piece debt);
    void *context;
};

/* A place is drawn in proportion to its weight. Times must not fall. */
PMS_MUST_USE struct pms_error *pms_stack_pool_add(struct pms_stack_pool *pool, uint64_t time,
                                                  uint64_t weight, struct pms_wait_place place,
                                                  struct pms_payee payee);

/* Pays the debts that are left, once nothing more will be seen. */
PMS_MUST_USE struct pms_error *pms_stack_pool_finish(struct pms_stack_pool *pool,
                                                     struct pms_payee payee);

/* Something must have been seen. */
struct pms_wait_place pms_stack_pool_draw(struct pms_stack_pool *pool);

void pms_stack_pool_release(struct pms_stack_pool *pool);
