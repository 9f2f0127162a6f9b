#include "counting/plan/builder.h"

/* Instances of one device share their rules, so a family of 56 boxes is looked up once. */
static struct pms_error *are_twins(const struct pms_pmu *a, const struct pms_pmu *b, bool *twins)
{
    *twins = false;
    if (a->kind == PMS_PMU_CORE || a->kind != b->kind || !pms_equal(a->family, b->family))
        return NULL;
    const char *first, *second;
    PMS_TRY(pms_pmu_identifier(a, &first));
    PMS_TRY(pms_pmu_identifier(b, &second));
    *twins = first && second ? pms_equal(first, second) : first == second;
    return NULL;
}

static struct pms_error *add_lane(struct pms_builder *builder, const struct pms_pmu *pmu)
{
    struct pms_pmu_lane lane = {pmu};
    bool twins = false;
    if (builder->lanes.count)
        PMS_TRY(are_twins(pms_vector_last(&builder->lanes)->pmu, pmu, &twins));
    if (twins) {
        lane.model = pms_vector_last(&builder->lanes)->model;
    } else {
        struct pms_model *model = PMS_NEED(pms_arena_new(&builder->arena, struct pms_model, 1));
        PMS_TRY(pms_model_load(builder->list->context, &builder->arena, pmu, model));
        lane.model = model;
    }
    PMS_TRY(pms_map_put(&builder->lane_by_pmu, (uintptr_t)pmu, builder->lanes.count));
    return pms_vector_push(&builder->lanes, lane);
}

/* The leader's counter does the filtering for its followers, so it takes their modifiers. */
static struct pms_error *require_leader(struct pms_builder *builder, const char *name,
                                        const struct pms_encoding *follower, size_t *leader)
{
    const struct pms_modifiers *given = &follower->modifiers;
    const struct {
        bool present;
        char letter;
    } letters[] = {
        {given->levels_given && !given->exclude_user, 'u'},
        {given->levels_given && !given->exclude_kernel, 'k'},
        {given->levels_given && !given->exclude_hv, 'h'},
        {given->guest_given && !given->exclude_guest, 'G'},
        {given->guest_given && !given->exclude_host, 'H'},
        {given->exclude_idle, 'I'},
        {given->pinned, 'D'},
        {given->exclusive, 'e'},
    };
    char suffix[PMS_LENGTH(letters) + 2] = ":";
    size_t length = 1;
    for (size_t i = 0; i < PMS_LENGTH(letters); i++)
        if (letters[i].present)
            suffix[length++] = letters[i].letter;
    const char *text =
        PMS_NEED(pms_arena_printf(&builder->arena, "%s%s", name, length > 1 ? suffix : ""));
    const struct pms_pmu *core = follower->pmu->kind == PMS_PMU_CORE ? follower->pmu : NULL;
    size_t found;
    struct pms_error *error = pms_events_require(builder->list, text, core, &found);
    *leader = error ? PMS_NONE : found;
    return pms_error_ignore(error, PMS_ERROR_NOT_FOUND);
}

static struct pms_error *add_item(struct pms_builder *builder, size_t event, size_t index)
{
    const struct pms_encoding *encoding = &builder->list->events.items[event].encodings[index];
    if (encoding->unimplemented || encoding->pmu->kind == PMS_PMU_SOFTWARE)
        return NULL;
    size_t at = pms_map_get(&builder->lane_by_pmu, (uintptr_t)encoding->pmu);
    if (at == PMS_NONE) {
        at = builder->lanes.count;
        PMS_TRY(add_lane(builder, encoding->pmu));
    }
    struct pms_pmu_lane *lane = &builder->lanes.items[at];
    struct pms_demand demand;
    PMS_TRY(pms_model_demand(lane->model, builder->list->events.items[event].generic, encoding,
                             &demand));
    bool alone = demand.unplaceable || encoding->modifiers.pinned || encoding->modifiers.exclusive;
    struct pms_item item = {event, index, PMS_NONE, alone};
    if (demand.leader)
        PMS_TRY(require_leader(builder, demand.leader, encoding, &item.leader));
    PMS_TRY(pms_vector_push(&lane->items, item));
    return pms_vector_push(&lane->needs, demand.need);
}

struct pms_error *pms_pmu_lanes_gather(struct pms_builder *builder)
{
    for (size_t event = 0; event < builder->list->events.count; event++)
        for (size_t i = 0; i < builder->list->events.items[event].encoding_count; i++)
            PMS_TRY(add_item(builder, event, i));
    return NULL;
}

struct pms_error *pms_pmu_lane_find(const struct pms_pmu_lane *lane, size_t event,
                                    struct pms_indexes *items)
{
    size_t low = 0, high = lane->items.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (lane->items.items[middle].event < event)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < lane->items.count && lane->items.items[low].event == event; low++)
        PMS_TRY(pms_vector_push(items, low));
    return NULL;
}
