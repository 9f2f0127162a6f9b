#include "counting/region/calls.h"

#include "counting/region/snapshot.h"
#include "counting/region/totals.h"

#define PEEK(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define PUBLISH(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)

struct pms_error *pms_calls_init(struct pms_calls *calls, const struct pms_probe *probe,
                                 struct pms_arena *arena)
{
    calls->count = 0;
    calls->totals = PMS_NEED(pms_arena_new(arena, struct pms_counter_reading, probe->slots));
    calls->taken_off = PMS_NEED(pms_arena_new(arena, uint64_t, probe->slots));
    calls->spreads =
        PMS_NEED(pms_arena_new(arena, struct pms_call_spread, pms_probe_events(probe) + 1));
    return NULL;
}

/* Welford's method: a sum of squares would lose a small spread around a large mean. */
static void add_to_spread(struct pms_call_spread *spread, double value)
{
    if (__builtin_isnan(value))
        return;
    double count = spread->count + 1, step = value - spread->mean;
    double mean = spread->mean + step / count, squares = spread->squares + step * (value - mean);
    __atomic_store(&spread->count, &count, __ATOMIC_RELAXED);
    __atomic_store(&spread->mean, &mean, __ATOMIC_RELAXED);
    __atomic_store(&spread->squares, &squares, __ATOMIC_RELAXED);
}

void pms_calls_add(struct pms_calls *calls, const struct pms_probe *probe,
                   const struct pms_call_overhead *overheads, struct pms_call call)
{
    size_t time = probe->slots - 1, events = pms_probe_events(probe);
    for (size_t i = 0; i <= time; i++) {
        struct pms_counter_reading net = {0};
        pms_counter_reading_add(&net, &call.start[i], &call.end[i]);
        uint64_t overhead = overheads[i].own + call.nested * overheads[i].nested;
        /* A counter that takes turns has seen only its share of it. */
        if (PMS_UNLIKELY(i < time && (!net.running || net.running < net.enabled)))
            overhead =
                net.running
                    ? (uint64_t)((double)overhead * (double)net.running / (double)net.enabled)
                    : 0;
        /* A short call may come out below zero. Only the sum is held at zero, to keep it fair. */
        net.value -= overhead;
        pms_counter_reading_add(&calls->totals[i], &(struct pms_counter_reading){0}, &net);
        PUBLISH(calls->taken_off[i], calls->taken_off[i] + overhead);
        call.end[i] = net;
    }
    call.end[time].value = (uint64_t)PMS_MAX((int64_t)call.end[time].value, 0);
    pms_totals_estimate(probe, call.end, call.values, events);
    for (size_t i = 0; i < events; i++)
        add_to_spread(&calls->spreads[i], call.values[i]);
    add_to_spread(&calls->spreads[events], (double)call.end[time].value);
    PUBLISH(calls->count, calls->count + 1);
}

static void merge_spread(struct pms_call_spread *sum, const struct pms_call_spread *shared)
{
    struct pms_call_spread part;
    __atomic_load(&shared->count, &part.count, __ATOMIC_RELAXED);
    __atomic_load(&shared->mean, &part.mean, __ATOMIC_RELAXED);
    __atomic_load(&shared->squares, &part.squares, __ATOMIC_RELAXED);
    if (!part.count)
        return;
    double step = part.mean - sum->mean, weight = part.count / (sum->count + part.count);
    sum->squares += part.squares + step * step * sum->count * weight;
    sum->mean += step * weight;
    sum->count += part.count;
}

void pms_calls_merge(struct pms_calls *sum, const struct pms_calls *part,
                     const struct pms_probe *probe)
{
    sum->count += PEEK(part->count);
    for (size_t i = 0; i < probe->slots; i++) {
        sum->totals[i].value += PEEK(part->totals[i].value);
        sum->totals[i].enabled += PEEK(part->totals[i].enabled);
        sum->totals[i].running += PEEK(part->totals[i].running);
        sum->taken_off[i] += PEEK(part->taken_off[i]);
    }
    for (size_t i = 0; i <= pms_probe_events(probe); i++)
        merge_spread(&sum->spreads[i], &part->spreads[i]);
}

double pms_call_spread_stddev(struct pms_call_spread spread)
{
    return spread.count < 2 ? PMS_NO_VALUE : __builtin_sqrt(spread.squares / (spread.count - 1));
}
