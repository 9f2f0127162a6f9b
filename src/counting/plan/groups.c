#include "counting/plan/builder.h"

struct pms_error *pms_group_begin(struct pms_builder *builder, const struct pms_pmu *pmu)
{
    struct pms_plan *plan = builder->plan;
    return pms_vector_push(&plan->groups,
                           (struct pms_group){pmu, plan->members.count, .coverage = 1});
}

struct pms_error *pms_group_add_guest(struct pms_builder *builder, size_t event, size_t encoding)
{
    struct pms_plan *plan = builder->plan;
    struct pms_group_member member = {
        .event = event,
        .encoding = &builder->list->events.items[event].encodings[encoding],
        .group = plan->groups.count - 1,
        .counter = -1,
    };
    size_t *first = &builder->members_of_event[event][encoding];
    if (*first == PMS_NONE)
        *first = plan->members.count;
    pms_vector_last(&plan->groups)->count++;
    PMS_TRY(pms_vector_push(&builder->member_needs, NULL));
    return pms_vector_push(&plan->members, member);
}

struct pms_error *pms_group_add_item(struct pms_builder *builder, struct pms_pmu_lane *lane,
                                     size_t item)
{
    size_t group = builder->plan->groups.count - 1;
    if (!lane->groups.count || *pms_vector_last(&lane->groups) != group)
        PMS_TRY(pms_vector_push(&lane->groups, group));
    const struct pms_item *added = &lane->items.items[item];
    PMS_TRY(pms_group_add_guest(builder, added->event, added->encoding));
    pms_vector_last(&builder->plan->members)->needs_leader = added->leader != PMS_NONE;
    *pms_vector_last(&builder->member_needs) = &lane->needs.items[item];
    return NULL;
}

enum pms_misfit pms_items_fit(const struct pms_pmu_lane *lane, const struct pms_indexes *items,
                              struct pms_fit *fit, size_t *culprit)
{
    PMS_FOR_EACH (item, items) {
        enum pms_misfit misfit = pms_fit_add(fit, &lane->needs.items[*item]);
        *culprit = *item;
        if (misfit != PMS_FITS)
            return misfit;
    }
    return PMS_FITS;
}

static void sort_by_counter(const struct pms_pmu_lane *lane, struct pms_indexes *items)
{
    const struct pms_model *model = lane->model;
    struct pms_fit fit = {.free = model->counters & ~model->watchdog, .limit = SIZE_MAX};
    if (pms_items_fit(lane, items, &fit, &(size_t){0}) != PMS_FITS)
        return;
    size_t sorted[PMS_MOST_TOGETHER], count = 0;
    int counters[PMS_MOST_TOGETHER];
    for (size_t i = 0; i < items->count; i++)
        counters[i] = pms_fit_counter(&fit, i);
    for (int counter = -1; count < items->count; counter++)
        for (size_t i = 0; i < items->count; i++)
            if (counters[i] == counter)
                sorted[count++] = items->items[i];
    memcpy(items->items, sorted, count * sizeof(*sorted));
}

/* The user may have written the leader under another name, or with other modifiers. */
static struct pms_error *put_leader_first(const struct pms_builder *builder,
                                          const struct pms_pmu_lane *lane, size_t leader,
                                          struct pms_indexes *items)
{
    size_t written = items->count, at = 0;
    PMS_TRY(pms_pmu_lane_find(lane, leader, items));
    if (items->count == written)
        return NULL;
    uint64_t config =
        pms_item_encoding(builder, &lane->items.items[items->items[written]])->config[0];
    while (pms_item_encoding(builder, &lane->items.items[items->items[at]])->config[0] != config)
        at++;
    size_t first = items->items[at];
    memmove(items->items + 1, items->items, at * sizeof(size_t));
    items->items[0] = first;
    items->count = PMS_MAX(written, at + 1);
    return NULL;
}

struct pms_error *pms_group_arrange(const struct pms_builder *builder,
                                    const struct pms_pmu_lane *lane, struct pms_indexes *items)
{
    if (lane->model->greedy)
        sort_by_counter(lane, items);
    PMS_FOR_EACH (item, items)
        if (lane->items.items[*item].leader != PMS_NONE)
            return put_leader_first(builder, lane, lane->items.items[*item].leader, items);
    return NULL;
}

struct pms_error *pms_group_of_items(struct pms_builder *builder, struct pms_pmu_lane *lane,
                                     struct pms_indexes *items)
{
    PMS_TRY(pms_group_arrange(builder, lane, items));
    PMS_TRY(pms_group_begin(builder, lane->pmu));
    PMS_FOR_EACH (item, items)
        PMS_TRY(pms_group_add_item(builder, lane, *item));
    return NULL;
}
