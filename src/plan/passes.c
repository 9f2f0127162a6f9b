#include "plan/builder.h"

/* A group is offered to this many of the latest passes. */
enum { OPEN_PASSES = 16 };

static const struct pms_modifiers *leader_modifiers(const struct pms_plan *plan,
                                                    const struct pms_group *group)
{
    return &plan->members.items[group->first_member].encoding->modifiers;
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

uint64_t pms_unpinned_counters(const struct pms_builder *builder, const struct pms_lane *lane,
                               uint64_t counters)
{
    struct pms_fit fit = {.free = counters, .limit = SIZE_MAX, .greedy = lane->model->greedy};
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
        struct pms_member *member = &plan->members.items[pass->members[i]];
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
    *pass = (struct pass){{unpinned & model->safe, .limit = SIZE_MAX, .greedy = model->greedy}};
    pass->closed = !join(builder, group, pass);
    if (pass->closed) {
        pass->fit.free = unpinned;
        pass->closed = false;
        if (!join(builder, group, pass) && model->source != PMS_COUNTERS_ASSUMED)
            group->coverage = 0;
        pass->closed = true;
    }
    pass->closed |= exclusive;
}

static struct pms_error *take_turns(struct pms_builder *builder, const struct pms_lane *lane,
                                    size_t *passes)
{
    struct pms_plan *plan = builder->plan;
    const struct pms_model *model = lane->model;
    size_t slots = PMS_MIN(lane->groups.count, (size_t)OPEN_PASSES);
    PMS_FREED struct pass *open = PMS_NEED(calloc(slots, sizeof(*open)));
    struct schedule schedule = {builder, model, .open = open};
    schedule.pinned.fit = (struct pms_fit){model->counters & ~model->watchdog, .limit = SIZE_MAX,
                                           .greedy = model->greedy};
    PMS_FOR_EACH (index, &lane->groups) {
        struct pms_group *group = &plan->groups.items[*index];
        if (leader_modifiers(plan, group)->pinned && !join(builder, group, &schedule.pinned))
            group->coverage = model->source == PMS_COUNTERS_ASSUMED;
    }
    PMS_FOR_EACH (index, &lane->groups)
        if (!leader_modifiers(plan, &plan->groups.items[*index])->pinned)
            place(&schedule, &plan->groups.items[*index]);
    assign_counters(plan, &schedule.pinned);
    for (size_t i = 0; i < slots; i++)
        assign_counters(plan, &open[i]);
    PMS_FOR_EACH (index, &lane->groups)
        if (!leader_modifiers(plan, &plan->groups.items[*index])->pinned)
            plan->groups.items[*index].coverage /= (double)schedule.passes;
    *passes = PMS_MAX(schedule.passes, (size_t)1);
    return NULL;
}

struct pms_error *pms_plan_passes(struct pms_builder *builder, const struct pms_lane *lane)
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
