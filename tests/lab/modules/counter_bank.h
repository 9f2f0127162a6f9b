/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * One CPU's event counters, whatever registers they are reached through. They count at the
 * programmed rates, and interrupt when they overflow. Call everything with interrupts off.
 */
#pragma once

#include <linux/hrtimer.h>

enum { BANK_COUNTERS = 32 };

struct event_counter {
    u64 value;
    u64 limit;    /* all ones; a carry out of these bits is an overflow */
    u64 rate;     /* events in a microsecond */
    u64 fraction; /* thousandths of an event */
    u64 wraps;    /* overflows that the model has not yet taken */
    bool in_user, in_kernel;
};

struct counter_bank {
    struct event_counter counters[BANK_COUNTERS];
    unsigned long running, interrupting, overflowed; /* a bit for each counter */
    void (*interrupt)(void);
    u64 updated_at;
    struct hrtimer timer;
};

void counter_bank_init(struct counter_bank *bank, void (*interrupt)(void));

/* Brings the counters up to now. Call it before looking at the bank or changing it. */
void counter_bank_advance(struct counter_bank *bank);

/* Sets the time of the next interrupt. Call it after a change. */
void counter_bank_schedule(struct counter_bank *bank);
