#include "counting/region/totals.h"

/* Groups are read one after another, so their times differ by about this much. */
#define SKEW_NS 50000

/* Every event failed to open on that core type. */
#define NO_GROUP UINT64_MAX

/* How long the thread had counters of this core type: its groups take turns, or else all run. */
static uint64_t busy_time(const struct pms_probe *probe, const struct pms_planned_pmu *planned,
                          const struct pms_counter_reading *totals, uint64_t *enabled)
{
    uint64_t longest = 0, sum = 0, groups = 0;
    PMS_FOR_EACH (group, &probe->groups) {
        const struct pms_counter_reading *reading = &totals[group->members[0].slot];
        if (group->strand->encoding->pmu != planned->pmu)
            continue;
        longest = PMS_MAX(longest, reading->running);
        sum += reading->running;
        *enabled = reading->enabled;
        groups++;
    }
    if (!groups)
        return NO_GROUP;
    return planned->passes > 1 ? PMS_MIN(sum, *enabled) : longest;
}

/*
 * Time on another core type must not pass for multiplexing. A clock for each CPU would be too slow
 * to read here, so the enabled time is shared among the types by how long each was counting.
 */
static void time_core_types(const struct pms_probe *probe, struct pms_counter_reading *totals)
{
    enum { MOST_CORE_TYPES = 16 };
    const struct pms_session *session = probe->session;
    const struct pms_planned_pmu *types[MOST_CORE_TYPES];
    uint64_t busy[MOST_CORE_TYPES], all_busy = 0, enabled = 0;
    size_t count = 0, counting = 0;
    PMS_FOR_EACH (planned, &session->request->plan.pmus) {
        if (planned->pmu->kind != PMS_PMU_CORE || count == MOST_CORE_TYPES)
            continue;
        types[count] = planned;
        busy[count] = busy_time(probe, planned, totals, &enabled);
        counting += busy[count] != NO_GROUP;
        all_busy += busy[count] == NO_GROUP ? 0 : busy[count];
        count++;
    }
    uint64_t unexplained = enabled > all_busy + SKEW_NS ? enabled - all_busy : 0;
    for (size_t s = 0; s < session->strands.count; s++) {
        const struct pms_strand *strand = &session->strands.items[s];
        struct pms_counter_reading *reading = &totals[probe->first_slot[s]];
        for (size_t t = 0; strand->timed_by_core_type && t < count; t++) {
            if (types[t]->pmu != strand->encoding->pmu)
                continue;
            uint64_t present = busy[t] == NO_GROUP ? unexplained : busy[t];
            if (counting == probe->core_types && all_busy && unexplained)
                present = (uint64_t)((double)present * (double)enabled / (double)all_busy);
            reading->enabled = present > reading->running + SKEW_NS || !reading->running
                                   ? present
                                   : reading->running;
        }
    }
}

static double estimate(const struct pms_probe *probe, const struct pms_summed_column *column,
                       const struct pms_counter_reading *totals)
{
    double sum = 0;
    bool counted = false;
    for (size_t i = 0; i < column->count; i++) {
        const struct pms_strand *strand = &probe->session->strands.items[column->strands[i]];
        const struct pms_counter_reading *reading = &totals[probe->first_slot[column->strands[i]]];
        for (size_t c = 0; c < strand->count; c++, reading++) {
            /* A bare number cannot be marked as partial. */
            if (PMS_UNLIKELY(!reading->running)) {
                if (reading->enabled || (strand->items[c].failure && !strand->timed_by_core_type))
                    return PMS_NO_VALUE;
                continue;
            }
            double value = (double)PMS_MAX((int64_t)reading->value, 0);
            if (PMS_UNLIKELY(reading->running < reading->enabled))
                value *= (double)reading->enabled / (double)reading->running;
            sum += value * strand->encoding->scale;
            counted = true;
        }
    }
    return counted ? sum : PMS_NO_VALUE;
}

void pms_totals_estimate(const struct pms_probe *probe, struct pms_counter_reading *totals,
                         double *values, size_t count)
{
    const struct pms_event_list *list = &probe->session->request->events;
    if (probe->core_types > 1)
        time_core_types(probe, totals);
    for (size_t i = 0; i < count; i++) {
        if (i >= list->events.count)
            values[i] = PMS_NO_VALUE;
        else if (list->events.items[i].tool == PMS_TOOL_DURATION)
            values[i] = (double)totals[probe->slots - 1].value;
        else
            values[i] = estimate(probe, &probe->session->columns.items[i], totals);
    }
}

struct pms_error *pms_totals_summarise(struct pms_probe *probe, struct pms_counter_reading *totals,
                                       const struct pms_result **result)
{
    struct pms_session *session = probe->session;
    if (probe->core_types > 1)
        time_core_types(probe, totals);
    PMS_FOR_EACH (strand, &session->strands) {
        PMS_FOR_EACH (counter, strand) {
            counter->now = *totals++;
            counter->now.value = (uint64_t)PMS_MAX((int64_t)counter->now.value, 0);
        }
    }
    struct pms_stopwatch *watches = session->times[0].watch;
    watches[PMS_TOOL_DURATION].total = (double)totals->value;
    watches[PMS_TOOL_USER_TIME].total = watches[PMS_TOOL_SYSTEM_TIME].total = PMS_NO_VALUE;
    return pms_session_summarise(session, false, result);
}
