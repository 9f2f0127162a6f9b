/* Measures what a begin and its end cost, with empty regions entered as any program enters them. */
#include <pmuscope/region.h>

#include "counting/region/tree.h"

enum { ROUNDS = 33 };

/* One slot's counts in the rounds that it saw whole. */
struct samples {
    int64_t own[ROUNDS], nested[ROUNDS];
    size_t count;
};

static int compare_counts(const void *left, const void *right)
{
    return PMS_COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

/* The median is not moved by the first round, which allocates, or by an interrupt. */
static uint64_t median(int64_t *counts, size_t count)
{
    qsort(counts, count, sizeof(*counts), compare_counts);
    return count ? (uint64_t)PMS_MAX(counts[(count - 1) / 2], 0) : 0;
}

static void take_round(struct pms_visit *inner, size_t slots, struct samples *samples)
{
    for (size_t i = 0; i < slots; i++) {
        struct pms_counter_reading *own = &inner->calls.totals[i];
        struct pms_counter_reading *outer = &inner->parent->calls.totals[i];
        if (i == slots - 1 || (outer->running && outer->running == outer->enabled)) {
            samples[i].own[samples[i].count] = (int64_t)own->value;
            samples[i].nested[samples[i].count++] = (int64_t)(outer->value - own->value);
        }
        *own = *outer = (struct pms_counter_reading){0};
    }
}

struct pms_error *pms_region_overhead_measure(struct pms_region_thread *thread)
{
    struct pms_region_tree *tree = thread->tree;
    size_t slots = tree->model.slots;
    PMS_FREED struct samples *samples = PMS_NEED(calloc(slots, sizeof(*samples)));
    for (size_t round = 0; round < ROUNDS; round++) {
        pms_region_begin(thread->regions, "outer");
        pms_region_begin(thread->regions, "inner");
        pms_region_end(thread->regions, "inner");
        pms_region_end(thread->regions, "outer");
        if (tree->mistake)
            return PMS_TAKE(tree->mistake);
        take_round(thread->visits, slots, samples);
    }
    for (size_t i = 0; i < slots; i++)
        tree->overheads[i] = (struct pms_call_overhead){
            median(samples[i].own, samples[i].count), median(samples[i].nested, samples[i].count)};
    return NULL;
}
