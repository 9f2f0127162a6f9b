/* Turns a PMU's metrics, usual ratios and single events into wishes, and those into groups. */
#include "counting/plan/builder.h"
#include "counting/plan/pack.h"

struct lane_plan {
    struct pms_builder *builder;
    struct pms_pmu_lane *lane;
    struct pms_pack_problem problem;
    PMS_VECTOR(const struct pms_bundle *) owners; /* for each wish; NULL unless it is a bundle's */
    bool *wished;                                 /* for each item */
    struct pms_indexes draft;                     /* the items of the next wish or group */
};

static void lane_plan_release(struct lane_plan *state)
{
    pms_vector_release(&state->problem.wishes);
    pms_vector_release(&state->problem.items);
    pms_vector_release(&state->owners);
    pms_vector_release(&state->draft);
}

static const struct pms_item *item_at(const struct lane_plan *state, size_t index)
{
    return &state->lane->items.items[index];
}

static size_t member_of(const struct lane_plan *state, size_t item)
{
    return *pms_item_member(state->builder, item_at(state, item));
}

/* Whether the draft already lies within one group, such as one of the user's. */
static bool is_planned(const struct lane_plan *state)
{
    const struct pms_group_member *members = state->builder->plan->members.items;
    PMS_FOR_EACH (item, &state->draft) {
        size_t member = member_of(state, *item), first = member_of(state, state->draft.items[0]);
        if (member == PMS_NONE || members[member].group != members[first].group)
            return false;
    }
    return true;
}

/* Makes a wish of the draft and its leaders, if they fit together. Empties the draft. */
static struct pms_error *wish(struct lane_plan *state, const struct pms_bundle *owner)
{
    struct pms_indexes *draft = &state->draft;
    size_t kept = 0;
    PMS_FOR_EACH (item, draft)
        if (!item_at(state, *item)->alone)
            draft->items[kept++] = *item;
    draft->count = kept;
    bool needed = !is_planned(state);
    for (size_t i = 0; i < kept; i++)
        PMS_TRY(pms_pmu_lane_find(state->lane, item_at(state, draft->items[i])->leader, draft));
    pms_indexes_sort_unique(draft);
    struct pms_fit fit = state->problem.empty;
    if (needed && pms_items_fit(state->lane, draft, &fit, &(size_t){0}) == PMS_FITS) {
        struct pms_wish made = {state->problem.items.count, draft->count};
        PMS_TRY(pms_vector_push(&state->problem.wishes, made));
        PMS_TRY(pms_vector_push(&state->owners, owner));
        PMS_FOR_EACH (item, draft) {
            state->wished[*item] = true;
            PMS_TRY(pms_vector_push(&state->problem.items, *item));
        }
    }
    draft->count = 0;
    return NULL;
}

static struct pms_error *wish_bundles(struct lane_plan *state)
{
    const struct pms_event_list *list = state->builder->list;
    PMS_FOR_EACH (bundle, &list->bundles) {
        if (bundle->strength != PMS_BUNDLE_PREFERRED)
            continue;
        for (size_t i = 0; i < bundle->count; i++)
            PMS_TRY(pms_pmu_lane_find(state->lane, list->uses.items[bundle->first_use + i],
                                      &state->draft));
        if (state->draft.count > 1)
            PMS_TRY(wish(state, bundle));
        state->draft.count = 0;
    }
    return NULL;
}

static bool same_levels(const struct pms_modifiers *a, const struct pms_modifiers *b)
{
    return a->exclude_user == b->exclude_user && a->exclude_kernel == b->exclude_kernel;
}

/* The candidate that the item is usually divided by, as instructions are by cycles; or PMS_NONE. */
static size_t find_divisor(const struct lane_plan *state, const struct pms_indexes *candidates,
                           const struct pms_item *item)
{
    const struct pms_builder *builder = state->builder;
    const struct pms_event *events = builder->list->events.items;
    PMS_FOR_EACH (ratio, &builder->plan->ratios) {
        if (!ratio->metric || !pms_ratio_takes(ratio->event.name, &events[item->event]))
            continue;
        PMS_FOR_EACH (candidate, candidates) {
            const struct pms_item *other = item_at(state, *candidate);
            if (pms_ratio_takes(ratio->over.name, &events[other->event]) &&
                same_levels(&pms_item_encoding(builder, item)->modifiers,
                            &pms_item_encoding(builder, other)->modifiers))
                return *candidate;
        }
    }
    return PMS_NONE;
}

static struct pms_error *wish_ratios(struct lane_plan *state)
{
    const struct pms_event *events = state->builder->list->events.items;
    PMS_SCOPED(pms_vector_release) struct pms_indexes generic = {0};
    for (size_t i = 0; i < state->lane->items.count && generic.count < PMS_MOST_TOGETHER; i++)
        if (events[item_at(state, i)->event].generic && member_of(state, i) == PMS_NONE)
            PMS_TRY(pms_vector_push(&generic, i));
    PMS_FOR_EACH (item, &generic) {
        size_t divisor = find_divisor(state, &generic, item_at(state, *item));
        if (divisor == PMS_NONE)
            continue;
        PMS_TRY(pms_vector_push(&state->draft, *item));
        PMS_TRY(pms_vector_push(&state->draft, divisor));
        PMS_TRY(wish(state, NULL));
    }
    return NULL;
}

static struct pms_error *wish_singles(struct lane_plan *state)
{
    for (size_t i = 0; i < state->lane->items.count; i++) {
        if (state->wished[i])
            continue;
        PMS_TRY(pms_vector_push(&state->draft, i));
        PMS_TRY(wish(state, NULL));
    }
    return NULL;
}

/* A group each for the items without one: those that must be alone, or all. */
static struct pms_error *plan_alone(struct lane_plan *state, bool all)
{
    for (int followers = 1; followers >= 0; followers--) {
        for (size_t i = 0; i < state->lane->items.count; i++) {
            const struct pms_item *item = item_at(state, i);
            if ((!all && !item->alone) || (item->leader != PMS_NONE) != followers ||
                member_of(state, i) != PMS_NONE)
                continue;
            PMS_TRY(pms_vector_push(&state->draft, i));
            PMS_TRY(pms_group_of_items(state->builder, state->lane, &state->draft));
            state->draft.count = 0;
        }
    }
    return NULL;
}

/* Points an event's sum, or a use's, at the members that it has in a group. */
static void take_members(const struct pms_builder *builder, size_t group, size_t event,
                         size_t *members)
{
    const struct pms_group *from = &builder->plan->groups.items[group];
    for (size_t i = from->first_member; i < from->first_member + from->count; i++) {
        const struct pms_group_member *member = &builder->plan->members.items[i];
        if (member->event == event)
            members[member->encoding - builder->list->events.items[event].encodings] = i;
    }
}

/* A bundle reads its events in the group that it got. So does a ratio, of which the first wins. */
static void grant(const struct lane_plan *state, size_t index, size_t group)
{
    const struct pms_builder *builder = state->builder;
    const struct pms_bundle *owner = state->owners.items[index];
    struct pms_wish granted = state->problem.wishes.items[index];
    for (size_t i = 0; owner && i < owner->count; i++) {
        size_t use = owner->first_use + i;
        take_members(builder, group, builder->list->uses.items[use], builder->members_of_use[use]);
    }
    for (size_t i = 0; !owner && i < granted.count; i++) {
        const struct pms_item *item = item_at(state, state->problem.items.items[granted.first + i]);
        if (builder->list->events.items[item->event].generic)
            take_members(builder, group, item->event, builder->members_of_event[item->event]);
    }
}

/* Groups are made in the order of their first wishes. */
static struct pms_error *make_groups(struct lane_plan *state)
{
    struct pms_arena *arena = &state->builder->arena;
    size_t wishes = state->problem.wishes.count, groups;
    size_t *group_of = PMS_NEED(pms_arena_new(arena, size_t, wishes));
    PMS_TRY(pms_pack(&state->problem, group_of, &groups));
    size_t *first = PMS_NEED(pms_arena_new(arena, size_t, groups));
    size_t *planned_as = PMS_NEED(pms_arena_new(arena, size_t, groups));
    size_t *next = PMS_NEED(pms_arena_new(arena, size_t, wishes));
    for (size_t i = wishes; i-- > 0;) {
        next[i] = first[group_of[i]];
        first[group_of[i]] = i;
    }
    for (size_t i = 0; i < wishes; i++) {
        if (first[group_of[i]] != i)
            continue;
        size_t at = i;
        do {
            struct pms_wish part = state->problem.wishes.items[at];
            for (size_t j = 0; j < part.count; j++)
                PMS_TRY(pms_vector_push(&state->draft, state->problem.items.items[part.first + j]));
        } while ((at = next[at]));
        pms_indexes_sort_unique(&state->draft);
        planned_as[group_of[i]] = state->builder->plan->groups.count;
        PMS_TRY(pms_group_of_items(state->builder, state->lane, &state->draft));
        state->draft.count = 0;
    }
    for (size_t i = wishes; i-- > 0;)
        grant(state, i, planned_as[group_of[i]]);
    return NULL;
}

struct pms_error *pms_plan_lane(struct pms_builder *builder, struct pms_pmu_lane *lane)
{
    PMS_SCOPED(lane_plan_release) struct lane_plan state = {builder, lane};
    state.wished = PMS_NEED(pms_arena_new(&builder->arena, bool, lane->items.count));
    PMS_TRY(plan_alone(&state, false));
    state.problem.needs = lane->needs.items;
    state.problem.need_count = lane->needs.count;
    state.problem.empty.free = pms_unpinned_counters(builder, lane, lane->model->safe);
    state.problem.empty.limit = PMS_MIN(lane->model->group_size, (uint64_t)PMS_MOST_TOGETHER);
    PMS_TRY(wish_ratios(&state));
    PMS_TRY(wish_bundles(&state));
    PMS_TRY(wish_singles(&state));
    PMS_TRY(make_groups(&state));
    return plan_alone(&state, true);
}
