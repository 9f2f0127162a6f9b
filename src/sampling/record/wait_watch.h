/*
 * The recorder's part in waits. It follows the switches, thins the stacks out when they come too
 * fast, and looks from outside at the waits of which the kernel took no stack.
 */
#pragma once

#include "sampling/record/early_spells.h"
#include "sampling/record/parents.h"
#include "sampling/record/switch_rate.h"
#include "sampling/record/wake_budget.h"

/* Start with the first two members, once the event of looks is the selection's last. */
struct pms_wait_watch {
    struct pms_selection *selection;
    struct pms_opened *opened;
    struct pms_switch_rate rate;
    struct pms_wake_budget wakes;
    struct pms_early_spells spells;
    struct pms_parents parents;
    PMS_VECTOR(struct pms_followed_thread) threads;
    struct pms_map by_tid;
    size_t ended, turn;
    uint64_t begin, end, next_look; /* by the samples' clock; 0 until then */
    uint64_t dense_since;           /* waits that began from here on have their stacks; or 0 */
    uint64_t last_birth;
    pid_t last_task_id;
    struct pms_map stack_events;    /* the duties of those that serve waits, by their ids */
    uint64_t stacks, early_samples; /* their samples: of switches and wake-ups, and of the clock */
    uint64_t switches;              /* the times that a thread left its CPU */
    bool kernel_hidden;             /* its functions have no names; set it before the beginning */
    bool takes_stacks, was_refused;
};

/* How soon pms_wait_watch_look() wants to be called. Even looks could fall in step with a timer. */
static inline int pms_wait_watch_interval_ms(const struct pms_wait_watch *watch)
{
    return watch->takes_stacks ? 25 : 5 + (int)(pms_hash_mix(pms_hash_mix(watch->turn)) % 11);
}

/* These three append samples to `out`, which must reach the file before any later records. */
PMS_MUST_USE struct pms_error *pms_wait_watch_begin(struct pms_wait_watch *watch, bool has_child,
                                                    struct pms_text *out);
PMS_MUST_USE struct pms_error *pms_wait_watch_look(struct pms_wait_watch *watch,
                                                   struct pms_text *out);
PMS_MUST_USE struct pms_error *pms_wait_watch_end(struct pms_wait_watch *watch,
                                                  struct pms_text *out);

/* Takes each of the kernel's records, in any order. */
PMS_MUST_USE struct pms_error *pms_wait_watch_notice(struct pms_wait_watch *watch,
                                                     const struct perf_event_header *record);

void pms_wait_watch_release(struct pms_wait_watch *watch);
