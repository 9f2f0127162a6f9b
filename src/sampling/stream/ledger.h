/*
 * Where the pieces of each thread's time wait to be yielded. It gives a stack to the waits that
 * have none, and holds back those of threads that may turn out to be idle. A zeroed one is empty.
 */
#pragma once

#include "base/map.h"
#include "sampling/stream/time_piece.h"

struct pms_ledger {
    PMS_VECTOR(struct pms_account) accounts;    /* by thread */
    PMS_VECTOR(struct pms_likenesses *) by_kin; /* or NULL */
    struct pms_time_pieces ready;
    size_t taken;
    bool has_sums; /* of waits that were not counted, so that no thread is known to be idle */
    bool has_switch_stacks; /* or else only looks from outside give stacks */
    bool is_ending;         /* the threads that are still closed have lived to the end */
};

PMS_MUST_USE struct pms_error *pms_ledger_add(struct pms_ledger *ledger,
                                              struct pms_time_piece piece);

/* After a thread's last piece. `ran` is its running time, and `span` the recording's so far. */
PMS_MUST_USE struct pms_error *pms_ledger_close(struct pms_ledger *ledger, uint32_t thread,
                                                uint64_t ran, uint64_t span);

/* After the last thread is closed. */
PMS_MUST_USE struct pms_error *pms_ledger_finish(struct pms_ledger *ledger, uint64_t span);

/* The next piece that is ready, valid until something is added; or NULL. */
struct pms_time_piece *pms_ledger_first(struct pms_ledger *ledger);

static inline void pms_ledger_drop_first(struct pms_ledger *ledger)
{
    ledger->taken++;
}

void pms_ledger_release(struct pms_ledger *ledger);
