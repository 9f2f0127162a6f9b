/* A selection's events once they are open: starting them, stopping them and reading their totals.
 */
#pragma once

#include "kernel/rings.h"
#include "kernel/target.h"
#include "sampling/record/selection.h"

struct pms_opened_event {
    int fd; /* belongs to the rings */
    size_t sampler;
    enum pms_sampler_duty duty;
    bool stirs_group; /* it rides along, and is of the same PMU as the leader */
};

/* A zeroed one can be released. */
struct pms_opened {
    struct pms_watched watched;
    struct pms_rings rings;
    PMS_VECTOR(struct pms_opened_event) events;
    size_t tracker;   /* the sampler that also reports mappings, names and forks */
    bool starts_busy; /* as if switches came fast, until they are known not to */
};

static inline bool pms_opened_starts_on(const struct pms_opened *opened, enum pms_sampler_duty duty)
{
    return duty == PMS_ALWAYS || duty == (opened->starts_busy ? PMS_WHILE_BUSY : PMS_WHILE_CALM);
}

/* Starts or stops the group of one sampler, or with PMS_NONE every group. */
PMS_MUST_USE struct pms_error *pms_opened_enable(const struct pms_opened *opened,
                                                 const struct pms_selection *selection,
                                                 size_t sampler, bool on);

/* The kernel passes this on to the copies that threads have inherited, unlike a new period. */
void pms_opened_switch_duty(const struct pms_opened *opened, enum pms_sampler_duty duty, bool on);

/*
 * Call it after events that ride along have been switched on, and say which duty now holds. Since
 * Linux 6.12, a running thread's group takes them in only once an event of its own PMU is enabled.
 */
void pms_opened_stir_groups(const struct pms_opened *opened, bool calm);

struct pms_event_tally {
    uint64_t enabled, running; /* in nanoseconds */
    uint64_t lost;             /* 0 if the kernel is too old to say */
};

/* One sampler's, summed over its threads and CPUs. */
struct pms_event_tally pms_opened_tally(const struct pms_opened *opened,
                                        const struct pms_selection *selection, size_t index);

void pms_opened_release(struct pms_opened *opened);
