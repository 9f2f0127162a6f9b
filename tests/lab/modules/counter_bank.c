// SPDX-License-Identifier: MIT OR GPL-2.0-only
#include "counter_bank.h"

#include <asm/irq_regs.h>
#include <asm/ptrace.h>
#include <linux/sched/clock.h>

/* Faster interrupts would leave the guest no time to run. */
#define SHORTEST_WAIT (5 * NSEC_PER_USEC)
#define LONGEST_WAIT NSEC_PER_SEC

void counter_bank_advance(struct counter_bank *bank)
{
    u64 now = sched_clock(), elapsed = now - bank->updated_at;
    unsigned long i;
    bank->updated_at = now;
    for_each_set_bit(i, &bank->running, BANK_COUNTERS)
    {
        struct event_counter *counter = &bank->counters[i];
        if (!counter->in_user && !counter->in_kernel)
            continue;
        counter->fraction += elapsed * counter->rate;
        u64 events = counter->fraction / NSEC_PER_USEC;
        counter->fraction %= NSEC_PER_USEC;
        if (events > (~counter->value & counter->limit)) {
            bank->overflowed |= BIT(i);
            counter->wraps++;
        }
        counter->value += events;
    }
}

void counter_bank_schedule(struct counter_bank *bank)
{
    unsigned long watched = bank->running & bank->interrupting, i;
    if (!watched)
        return;
    u64 wait = bank->overflowed & watched ? 0 : LONGEST_WAIT;
    for_each_set_bit(i, &watched, BANK_COUNTERS)
    {
        const struct event_counter *counter = &bank->counters[i];
        u64 left = min_t(u64, ~counter->value & counter->limit, U64_MAX / 2 / NSEC_PER_USEC);
        if (counter->rate)
            wait = min_t(u64, wait, (left + 1) * NSEC_PER_USEC / counter->rate);
    }
    /* A timer that is too early only sets itself again, which is cheaper than moving it. */
    ktime_t due = ktime_add_ns(ktime_get(), max_t(u64, wait, SHORTEST_WAIT));
    if (!hrtimer_is_queued(&bank->timer) || due < hrtimer_get_expires(&bank->timer))
        hrtimer_start(&bank->timer, due, HRTIMER_MODE_ABS_PINNED_HARD);
}

/* Counters run at every level, but an overflow waits for a level at which its event counts. */
static bool overflows_here(const struct counter_bank *bank, struct pt_regs *regs)
{
    unsigned long pending = bank->overflowed & bank->interrupting, i;
    for_each_set_bit(i, &pending, BANK_COUNTERS)
    {
        if (regs && (user_mode(regs) ? bank->counters[i].in_user : bank->counters[i].in_kernel))
            return true;
    }
    return false;
}

static enum hrtimer_restart expire(struct hrtimer *timer)
{
    struct counter_bank *bank = container_of(timer, struct counter_bank, timer);
    counter_bank_advance(bank);
    if (overflows_here(bank, get_irq_regs()))
        bank->interrupt();
    counter_bank_schedule(bank);
    return HRTIMER_NORESTART;
}

void counter_bank_init(struct counter_bank *bank, void (*interrupt)(void))
{
    bank->interrupt = interrupt;
    hrtimer_init(&bank->timer, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_PINNED_HARD);
    bank->timer.function = expire;
}
