#include "counting/plan/builder.h"

/* A group is offered to this many of the latest passes. */
enum { OPEN_PASSES = 16 };

static const struct pms_modifiers *leader_modifiers(const struct pms_plan *plan,
                                                    const struct pms_group *group)
{
    return &plan->members.items[group->first_member].encoding->modifiers;
}

/* Several groups may be on the counters at once, so the limit on a group's size does not apply. */
static struct pms_fit empty_fit(const struct pms_model *model, uint64_t counters)
{
    return (struct pms_fit){.free = counters, .limit = SIZE_MAX, .greedy = model->greedy};
}

/* Leaves the fit as it was unless the whole group goes in. */
static bool add_group(const struct pms_builder *builder, const struct pms_group *group,
                      struct pms_fit *fit)
{
    struct pms_fit trial = *fit;
    for (size_t i = 0; i < group->count; i++) {
        const struct pms_need *need = builder->member_needs.items[group->first_member + i];
        if (need && pms_fit_add(&trial, need) != PMS_FITS)
            return false;
    }
    *fit = trial;
    return true;
}

uint64_t pms_unpinned_counters(const struct pms_builder *builder, const struct pms_pmu_lane *lane,
                               uint64_t counters)
{
    struct pms_fit fit = empty_fit(lane->model, counters);
    PMS_FOR_EACH (index, &lane->groups) {
        const struct pms_group *group = &builder->plan->groups.items[*index];
        if (leader_modifiers(builder->plan, group)->pinned)
            add_group(builder, group, &fit);
    }
    return fit.free;
}

struct pass {
    struct pms_fit fit;
    size_t members[PMS_MOST_TOGETHER]; /* for each event of the fit */
    bool closed;
};

static bool join(const struct pms_builder *builder, const struct pms_group *group,
                 struct pass *pass)
{
    size_t nth = pass->fit.count;
    if (pass->closed || !add_group(builder, group, &pass->fit))
        return false;
    for (size_t i = group->first_member; i < group->first_member + group->count; i++)
        if (builder->member_needs.items[i])
            pass->members[nth++] = i;
    return true;
}

static void assign_counters(struct pms_plan *plan, const struct pass *pass)
{
    for (size_t i = 0; i < pass->fit.count; i++) {
        struct pms_group_member *member = &plan->members.items[pass->members[i]];
        int bit = pms_fit_counter(&pass->fit, i);
        if (bit < 0)
            continue;
        member->counter_kind = bit < PMS_FIXED_BITS ? PMS_COUNTER_FIXED : PMS_COUNTER_GENERAL;
        member->counter = bit < PMS_FIXED_BITS ? bit : bit - PMS_FIXED_BITS;
    }
}

struct schedule {
    struct pms_builder *builder;
    const struct pms_model *model;
    struct pass pinned, *open; /* pass p is at p % OPEN_PASSES */
    size_t passes;
};

static void place(struct schedule *schedule, struct pms_group *group)
{
    const struct pms_model *model = schedule->model;
    struct pms_builder *builder = schedule->builder;
    bool exclusive = leader_modifiers(builder->plan, group)->exclusive;
    size_t oldest = schedule->passes > OPEN_PASSES ? schedule->passes - OPEN_PASSES : 0;
    for (group->pass = oldest; group->pass < schedule->passes; group->pass++)
        if (!exclusive && join(builder, group, &schedule->open[group->pass % OPEN_PASSES]))
            return;
    struct pass *pass = &schedule->open[schedule->passes++ % OPEN_PASSES];
    assign_counters(builder->plan, pass);
    uint64_t unpinned = schedule->pinned.fit.free;
    *pass = (struct pass){empty_fit(model, unpinned & model->safe)};
    bool safe = join(builder, group, pass);
    if (!safe) {
        pass->fit.free = unpinned;
        if (!join(builder, group, pass) && model->source != PMS_COUNTERS_ASSUMED)
            group->coverage = 0;
    }
    pass->closed = exclusive || !safe;
}

/*
 * The kernel starts each turn one group further on, and adds groups until one does not fit.
 * `empty` holds the counters that are not pinned.
 */
static struct pms_error *share_time(struct pms_builder *builder, const struct pms_indexes *rotating,
                                    const struct pms_fit *empty)
{
    struct pms_group *groups = builder->plan->groups.items;
    size_t count = rotating->count;
    size_t *turns = PMS_NEED(pms_arena_new(&builder->arena, size_t, count));
    for (size_t first = 0; first < count; first++) {
        struct pms_fit fit = *empty;
        turns[first]++;
        for (size_t i = 0; i < count; i++) {
            const struct pms_group *group = &groups[rotating->items[(first + i) % count]];
            if (leader_modifiers(builder->plan, group)->exclusive ||
                !add_group(builder, group, &fit))
                break;
            turns[(first + i) % count] += i > 0;
        }
    }
    for (size_t i = 0; i < count; i++)
        groups[rotating->items[i]].coverage *= (double)turns[i] / (double)count;
    return NULL;
}

static struct pms_error *take_turns(struct pms_builder *builder, const struct pms_pmu_lane *lane,
                                    size_t *passes)
{
    struct pms_plan *plan = builder->plan;
    const struct pms_model *model = lane->model;
    size_t slots = PMS_MIN(lane->groups.count, (size_t)OPEN_PASSES);
    PMS_FREED struct pass *open = PMS_NEED(calloc(slots, sizeof(*open)));
    struct schedule schedule = {builder, model, .open = open};
    schedule.pinned.fit = empty_fit(model, model->counters & ~model->watchdog);
    PMS_SCOPED(pms_vector_release) struct pms_indexes rotating = {0};
    PMS_FOR_EACH (index, &lane->groups) {
        struct pms_group *group = &plan->groups.items[*index];
        if (!leader_modifiers(plan, group)->pinned)
            PMS_TRY(pms_vector_push(&rotating, *index));
        else if (!join(builder, group, &schedule.pinned))
            group->coverage = model->source == PMS_COUNTERS_ASSUMED;
    }
    PMS_FOR_EACH (index, &rotating)
        place(&schedule, &plan->groups.items[*index]);
    assign_counters(plan, &schedule.pinned);
    for (size_t i = 0; i < slots; i++)
        assign_counters(plan, &open[i]);
    *passes = PMS_MAX(schedule.passes, (size_t)1);
    struct pms_fit unpinned = empty_fit(model, schedule.pinned.fit.free & model->safe);
    return *passes > 1 ? share_time(builder, &rotating, &unpinned) : NULL;
}

struct pms_error *pms_plan_passes(struct pms_builder *builder, const struct pms_pmu_lane *lane)
{
    const struct pms_model *model = lane->model;
    struct pms_planned_pmu planned = {
        .pmu = lane->pmu,
        .general = model->counters >> PMS_FIXED_BITS,
        .fixed = model->counters & PMS_ALL_FIXED,
        .source = model->source,
        .watchdog = model->watchdog != 0,
        .passes = 1,
    };
    if (model->counters && lane->groups.count)
        PMS_TRY(take_turns(builder, lane, &planned.passes));
    builder->plan->passes = PMS_MAX(builder->plan->passes, planned.passes);
    return pms_vector_push(&builder->plan->pmus, planned);
}
