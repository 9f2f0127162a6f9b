/*
 * The hot path: reads every group of a probe. It is inline because after a system call the
 * processor mispredicts the return from each function that was entered before it.
 */
#pragma once

#include "counting/region/probe.h"
#include "counting/region/registers.h"

#define PMS_HOT __attribute__((always_inline)) static inline

enum pms_moment { PMS_AT_START, PMS_AT_STOP, PMS_MIDWAY };

PMS_HOT void pms_group_read(const struct pms_probed_group *group,
                            struct pms_counter_reading *snapshot)
{
    struct pms_group_reading all;
    if (pms_read_directly(group->fd, &all, sizeof(all)) <= 0 || all.count != group->count)
        return;
    for (size_t i = 0; i < all.count; i++)
        snapshot[group->members[i].slot] =
            (struct pms_counter_reading){all.values[i], all.enabled, all.running};
}

/* From the registers if they hold the group now, and otherwise as above. */
void pms_group_read_mapped(struct pms_probed_group *group, bool own_thread, enum pms_moment moment,
                           struct pms_counter_reading *snapshot);

/* Fills the readings but the time. Those of a counter that cannot be read stay as they were. */
PMS_HOT void pms_probe_snapshot(struct pms_probe *probe, enum pms_moment moment,
                                struct pms_counter_reading *snapshot)
{
    for (size_t i = 0; i < probe->groups.count; i++) {
        struct pms_probed_group *group = &probe->groups.items[i];
        if (group->mapped)
            pms_group_read_mapped(group, pthread_equal(pthread_self(), probe->thread), moment,
                                  snapshot);
        else
            pms_group_read(group, snapshot);
    }
}

/* Adds the time from `start` to `end` to a total. Another thread may be reading the total. */
static inline void pms_counter_reading_add(struct pms_counter_reading *total,
                                           const struct pms_counter_reading *start,
                                           const struct pms_counter_reading *end)
{
    int64_t value = (int64_t)(end->value - start->value);
    int64_t enabled = (int64_t)(end->enabled - start->enabled);
    int64_t running = (int64_t)(end->running - start->running);
    /* Rounding can take a top-down category back a little; the sum over regions stays right. */
    __atomic_store_n(&total->value, total->value + (uint64_t)value, __ATOMIC_RELAXED);
    __atomic_store_n(&total->enabled, total->enabled + (uint64_t)PMS_MAX(enabled, 0),
                     __ATOMIC_RELAXED);
    __atomic_store_n(&total->running, total->running + (uint64_t)PMS_MAX(running, 0),
                     __ATOMIC_RELAXED);
}
