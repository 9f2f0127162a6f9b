#include "counting/saved/turns.h"

/* How far perf's rounded times and percentages may be from exact. */
#define SLACK 0.01

struct parts {
    size_t counted;
    double shares, largest_share;
    double by_share, by_time, time; /* the values, weighted both ways, and the sum of the times */
    bool timed, enabled_alike, clock_agrees;
};

static struct parts add_up(const struct pms_turns *turns)
{
    struct parts parts = {.timed = true, .enabled_alike = true, .clock_agrees = true};
    const struct pms_count *first = NULL, *clock = turns->clock;
    for (size_t i = 0; i < turns->count; i++) {
        const struct pms_count *row = turns->rows[i];
        if (row->status != PMS_COUNTED)
            continue;
        first = first ?: row;
        parts.counted++;
        parts.shares += row->coverage;
        parts.largest_share = PMS_MAX(parts.largest_share, row->coverage);
        parts.by_share += row->value * row->coverage;
        parts.by_time += row->value * (double)row->running_ns;
        parts.time += (double)row->running_ns;
        parts.timed &= row->running_ns > 0;
        parts.enabled_alike &= pms_saved_enabled_alike(first, row, SLACK, 0);
        parts.clock_agrees &= clock && pms_saved_enabled_alike(clock, row, SLACK, 0);
    }
    return parts;
}

/* A task's events are all enabled as long as its clock; those of CPUs, as long as their CPUs. */
static enum pms_saved_target find_target(const struct pms_turns *turns, const struct parts *parts)
{
    const struct pms_count *clock = turns->clock;
    if (turns->target != PMS_TARGET_UNSAID)
        return turns->target;
    if (parts->timed && clock && clock->running_ns && parts->clock_agrees)
        return PMS_TARGET_TASKS;
    if (parts->timed &&
        (!parts->enabled_alike || parts->shares > 1 + SLACK || (clock && clock->running_ns)))
        return PMS_TARGET_CPUS;
    if (clock)
        return strcasestr(clock->event, "task") ? PMS_TARGET_TASKS : PMS_TARGET_CPUS;
    return parts->counted > 1 && parts->largest_share == 1 ? PMS_TARGET_CPUS : PMS_TARGET_UNSAID;
}

void pms_turns_merge(const struct pms_turns *turns, struct pms_count *sum)
{
    for (size_t i = 0; i < turns->count; i++)
        if (turns->rows[i]->status == PMS_UNSUPPORTED)
            return;
    struct parts parts = add_up(turns);
    enum pms_saved_target target = find_target(turns, &parts);
    if (target == PMS_TARGET_CPUS || !parts.counted || (!parts.timed && parts.shares <= 0))
        return;
    *sum = (struct pms_count){.event = sum->event, .coverage = PMS_MIN(parts.shares, 1)};
    bool fill_the_time = parts.shares >= 1 - (double)parts.counted * PMS_CUT_SHARE - SLACK / 2;
    if (parts.shares <= 1 + SLACK &&
        (target == PMS_TARGET_TASKS || fill_the_time || parts.counted == 1)) {
        sum->value = parts.timed ? parts.by_time / parts.time : parts.by_share / parts.shares;
    } else if (target == PMS_TARGET_TASKS) {
        /* Some kernels stop a type's enabled time while the task is on another. */
        sum->value = parts.by_share;
    } else {
        sum->status = PMS_NOT_COUNTED;
        sum->value = PMS_NO_VALUE;
        sum->reason = "its rows for the types of core add up differently for whole CPUs and for a "
                      "task, and the file does not say which perf counted; give -a or --task";
    }
}

bool pms_turns_is_core_type(const char *pmu)
{
    static const char *const families[] = {"cpu_", "armv", "apple_"};
    for (size_t i = 0; i < PMS_LENGTH(families); i++)
        if (pms_starts_with(pmu, families[i]))
            return true;
    return false;
}
