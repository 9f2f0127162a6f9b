/* Reads a group from the registers, under the rules of its mapped pages. */
#include "counting/region/snapshot.h"

#include "counting/region/page.h"

#define BARRIER() __atomic_signal_fence(__ATOMIC_SEQ_CST)

static void read_through_kernel(struct pms_probed_group *group,
                                struct pms_counter_reading *snapshot)
{
    pms_group_read(group, snapshot);
    if (!group->has_topdown)
        return;
    /* That read has reset the top-down registers. */
    for (size_t i = 0; i < group->count; i++)
        group->members[i].at_reset = snapshot[group->members[i].slot].value;
    group->sequence_at_reset = group->members[0].page->lock;
}

/*
 * A page's times are those of its last update. Without a clock to bring them up to date they
 * still show that nothing was missed, if they are equal; the region is then given a token time.
 */
static bool read_times(const volatile struct perf_event_mmap_page *page, enum pms_moment moment,
                       struct pms_counter_reading *times)
{
    *times = (struct pms_counter_reading){0, page->time_enabled, page->time_running};
    if (!page->cap_user_time && times->enabled != times->running)
        return false;
    uint64_t age = page->cap_user_time ? pms_counter_page_age(page, pms_read_clock_cycles()) : 0;
    age += moment != PMS_AT_START;
    times->enabled += age;
    times->running += age;
    return true;
}

static bool read_members(struct pms_probed_group *group, struct pms_counter_reading reading,
                         struct pms_counter_reading *snapshot)
{
    uint64_t slots = 0, metrics = 0;
    for (size_t i = 0; i < group->count; i++) {
        const struct pms_probed *member = &group->members[i];
        uint32_t sequence = member->page->lock;
        BARRIER();
        uint32_t index = member->page->index;
        if (!index || !member->page->cap_user_rdpmc)
            return false;
        struct pms_register_guard guard = {&member->page->lock, sequence, group->restart_slot};
        if (group->has_topdown && index - 1 == PMS_SLOTS_SELECTOR) {
            if (!pms_read_register(guard, PMS_SLOTS_SELECTOR, &slots) ||
                !pms_read_register(guard, PMS_METRICS_SELECTOR, &metrics))
                return false;
            reading.value = member->at_reset + slots;
        } else if (index - 1 == PMS_METRICS_SELECTOR) {
            reading.value =
                member->at_reset + pms_topdown_slots(slots, metrics, member->metrics_byte & 7);
        } else {
            if (!pms_read_register(guard, index - 1, &reading.value))
                return false;
            reading.value = pms_counter_page_count(member->page, reading.value);
        }
        BARRIER();
        if (member->page->lock != sequence)
            return false;
        snapshot[member->slot] = reading;
    }
    return true;
}

static bool read_from_registers(struct pms_probed_group *group, enum pms_moment moment,
                                struct pms_counter_reading *snapshot)
{
    const volatile struct perf_event_mmap_page *leader = group->members[0].page;
    uint32_t sequence = leader->lock;
    BARRIER();
    /*
     * Top-down shares are precise to 1/255 of the slots since the reset, so each start resets them.
     * Whenever else the kernel has touched the registers, it may have reset them too.
     */
    if (group->has_topdown &&
        (moment == PMS_AT_START || sequence != group->sequence_at_reset || !leader->cap_user_time))
        return false;
    struct pms_counter_reading times;
    if (!read_times(leader, moment, &times) || !read_members(group, times, snapshot))
        return false;
    BARRIER();
    return leader->lock == sequence;
}

void pms_group_read_mapped(struct pms_probed_group *group, bool own_thread, enum pms_moment moment,
                           struct pms_counter_reading *snapshot)
{
    /* Another thread's registers hold that thread's counts. */
    if (!own_thread || !read_from_registers(group, moment, snapshot))
        read_through_kernel(group, snapshot);
}
