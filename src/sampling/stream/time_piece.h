/* A stretch of one thread's life, and where in the code it was spent. */
#pragma once

#include "base/vector.h"
#include "sampling/stream/sample.h"

#define PMS_NO_STACK UINT32_MAX

struct pms_wait_place {
    uint32_t stack; /* or PMS_NO_STACK */
    uint8_t state;
    bool polls, may_await_work, rests;
    bool is_guess; /* the kernel's functions have no names, and only a look can tell the state */
    bool woken;    /* it is runnable, but had blocked */
};

struct pms_time_piece {
    uint64_t start, length;
    uint64_t elapsed; /* of running time: its share of the time in which anything ran */
    uint32_t thread, comm;
    int32_t cpu;
    struct pms_wait_place place;
    struct pms_waker waker;
    bool has_waker, idle;
    bool is_fixed;  /* it neither takes the place of another wait nor lends its own */
    bool borrows;   /* it is a wait that has taken the place of another */
    uint8_t bin;    /* the ledger's own */
    uint32_t kin;   /* if not 0, it may also take the place of another thread's with the same */
    uint64_t grain; /* as a sample's */
};

struct pms_time_pieces PMS_VECTOR_OF(struct pms_time_piece);
