#include <linux/perf_event.h>

#include "base/intern.h"
#include "counting/plan/builder.h"

/* The kernel limits what one read of a group returns to 16 KiB. */
enum { SOFTWARE_GROUP = 256 };

static void builder_release(struct pms_builder *builder)
{
    PMS_FOR_EACH (lane, &builder->lanes) {
        pms_vector_release(&lane->items);
        pms_vector_release(&lane->needs);
        pms_vector_release(&lane->groups);
    }
    pms_vector_release(&builder->lanes);
    pms_map_release(&builder->lane_by_pmu);
    pms_vector_release(&builder->member_needs);
    pms_arena_release(&builder->arena);
}

static size_t *no_members(struct pms_arena *arena, const struct pms_event *event)
{
    size_t *members = pms_arena_new(arena, size_t, event->encoding_count);
    for (size_t i = 0; members && i < event->encoding_count; i++)
        members[i] = PMS_NONE;
    return members;
}

static struct pms_error *prepare_sums(struct pms_builder *builder)
{
    const struct pms_event_list *list = builder->list;
    struct pms_arena *kept = &builder->plan->arena;
    builder->members_of_event =
        PMS_NEED(pms_arena_new(&builder->arena, size_t *, list->events.count));
    builder->members_of_use = PMS_NEED(pms_arena_new(&builder->arena, size_t *, list->uses.count));
    for (size_t i = 0; i < list->events.count; i++)
        builder->members_of_event[i] = PMS_NEED(no_members(kept, &list->events.items[i]));
    for (size_t i = 0; i < list->uses.count; i++)
        builder->members_of_use[i] =
            PMS_NEED(no_members(kept, &list->events.items[list->uses.items[i]]));
    return NULL;
}

/* Breakpoints compete for registers and probes can fail on their own, so they stay apart. */
static bool can_share(const struct pms_encoding *encoding)
{
    return (encoding->type == PERF_TYPE_SOFTWARE || encoding->type == PERF_TYPE_TRACEPOINT) &&
           !encoding->modifiers.pinned && !encoding->modifiers.exclusive;
}

/* Groups the events of one PMU type that can share; any other `type` stands for those that cannot.
 */
static struct pms_error *plan_software(struct pms_builder *builder, uint32_t type)
{
    const struct pms_event_list *list = builder->list;
    size_t room = 0;
    for (size_t event = 0; event < list->events.count; event++) {
        for (size_t i = 0; i < list->events.items[event].encoding_count; i++) {
            const struct pms_encoding *encoding = &list->events.items[event].encodings[i];
            bool shares = can_share(encoding);
            if (builder->members_of_event[event][i] != PMS_NONE || encoding->unimplemented ||
                (shares ? encoding->type : PERF_TYPE_MAX) != type)
                continue;
            if (!room) {
                PMS_TRY(pms_group_begin(builder, encoding->pmu));
                room = shares ? SOFTWARE_GROUP : 1;
            }
            room--;
            PMS_TRY(pms_group_add_guest(builder, event, i));
        }
    }
    return NULL;
}

/* A use reads its event's own sum, unless its bundle got other members. */
static struct pms_error *make_sums(struct pms_builder *builder)
{
    const struct pms_event_list *list = builder->list;
    struct pms_plan *plan = builder->plan;
    for (size_t i = 0; i < list->events.count; i++)
        PMS_TRY(
            pms_vector_push(&plan->sums, (struct pms_event_sum){i, builder->members_of_event[i]}));
    PMS_SCOPED(pms_intern_release) struct pms_intern others = {0};
    for (size_t use = 0; use < list->uses.count; use++) {
        size_t event = list->uses.items[use], sum = event;
        size_t count = list->events.items[event].encoding_count;
        size_t *members = builder->members_of_use[use], *own = builder->members_of_event[event];
        for (size_t i = 0; i < count; i++)
            if (members[i] == PMS_NONE)
                members[i] = own[i];
        if (memcmp(members, own, count * sizeof(*own)) != 0) {
            PMS_TRY(pms_intern_add(&others, members, count * sizeof(*own), &sum));
            sum += list->events.count;
        }
        if (sum == plan->sums.count)
            PMS_TRY(pms_vector_push(&plan->sums, (struct pms_event_sum){event, members}));
        PMS_TRY(pms_vector_push(&plan->sum_of_use, sum));
    }
    return NULL;
}

static struct pms_error *build(struct pms_builder *builder)
{
    PMS_TRY(pms_ratio_kinds_read(&builder->plan->ratios, builder->list));
    PMS_TRY(pms_pmu_lanes_gather(builder));
    PMS_TRY(prepare_sums(builder));
    PMS_FOR_EACH (bundle, &builder->list->bundles)
        if (bundle->strength == PMS_BUNDLE_REQUIRED)
            PMS_TRY(pms_plan_user_group(builder, bundle));
    PMS_FOR_EACH (lane, &builder->lanes) {
        PMS_TRY(pms_plan_lane(builder, lane));
        PMS_TRY(pms_plan_passes(builder, lane));
    }
    PMS_TRY(plan_software(builder, PERF_TYPE_SOFTWARE));
    PMS_TRY(plan_software(builder, PERF_TYPE_TRACEPOINT));
    PMS_TRY(plan_software(builder, PERF_TYPE_MAX));
    return make_sums(builder);
}

struct pms_error *pms_plan_build(struct pms_event_list *events, struct pms_plan *plan)
{
    *plan = (struct pms_plan){.passes = 1};
    PMS_SCOPED(builder_release) struct pms_builder builder = {events, plan};
    struct pms_error *error = build(&builder);
    if (error)
        pms_plan_release(plan);
    return error;
}

void pms_plan_release(struct pms_plan *plan)
{
    pms_vector_release(&plan->groups);
    pms_vector_release(&plan->members);
    pms_vector_release(&plan->sums);
    pms_vector_release(&plan->sum_of_use);
    pms_vector_release(&plan->pmus);
    pms_ratio_kinds_release(&plan->ratios);
    pms_arena_release(&plan->arena);
}
