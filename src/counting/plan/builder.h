/* The state that the steps of planning share. */
#pragma once

#include "base/map.h"
#include "counting/plan/model.h"

/* An event's encoding, as a candidate for its PMU's counters. */
struct pms_item {
    size_t event, encoding;
    size_t leader; /* the event that must lead its group, or PMS_NONE */
    bool alone;    /* it shares no group that the planner makes */
};

/* One hardware PMU instance and everything that wants to be counted on it. */
struct pms_pmu_lane {
    const struct pms_pmu *pmu;
    const struct pms_model *model;
    PMS_VECTOR(struct pms_item) items; /* in the order of their events */
    PMS_VECTOR(struct pms_need) needs; /* one for each item */
    struct pms_indexes groups;
};

struct pms_builder {
    struct pms_event_list *list;
    struct pms_plan *plan;
    PMS_VECTOR(struct pms_pmu_lane) lanes;
    struct pms_map lane_by_pmu;
    PMS_VECTOR(const struct pms_need *) member_needs; /* NULL for a member of another PMU */
    /* For each event and for each use, a member for each encoding; PMS_NONE until it has one. */
    size_t **members_of_event, **members_of_use;
    struct pms_arena arena;
};

static inline const struct pms_encoding *pms_item_encoding(const struct pms_builder *builder,
                                                           const struct pms_item *item)
{
    return &builder->list->events.items[item->event].encodings[item->encoding];
}

static inline size_t *pms_item_member(const struct pms_builder *builder,
                                      const struct pms_item *item)
{
    return &builder->members_of_event[item->event][item->encoding];
}

/* lanes.c */

/* Sorts the hardware encodings by PMU, and adds the leaders that they need to the list. */
PMS_MUST_USE struct pms_error *pms_pmu_lanes_gather(struct pms_builder *builder);

/* Appends the lane's items for an event. */
PMS_MUST_USE struct pms_error *pms_pmu_lane_find(const struct pms_pmu_lane *lane, size_t event,
                                                 struct pms_indexes *items);

/* groups.c */

PMS_MUST_USE struct pms_error *pms_group_begin(struct pms_builder *builder,
                                               const struct pms_pmu *pmu);

/* Adds to the latest group an event that competes for none of its counters. */
PMS_MUST_USE struct pms_error *pms_group_add_guest(struct pms_builder *builder, size_t event,
                                                   size_t encoding);

/* Adds the leader that the items need, and puts them in an order in which they can be opened. */
PMS_MUST_USE struct pms_error *pms_group_arrange(const struct pms_builder *builder,
                                                 const struct pms_pmu_lane *lane,
                                                 struct pms_indexes *items);

/* Adds one of the lane's items to the latest group. */
PMS_MUST_USE struct pms_error *pms_group_add_item(struct pms_builder *builder,
                                                  struct pms_pmu_lane *lane, size_t item);

/* Begins a group and adds the items, arranged. */
PMS_MUST_USE struct pms_error *pms_group_of_items(struct pms_builder *builder,
                                                  struct pms_pmu_lane *lane,
                                                  struct pms_indexes *items);

/* On a misfit, `culprit` is the item that was one too many. */
enum pms_misfit pms_items_fit(const struct pms_pmu_lane *lane, const struct pms_indexes *items,
                              struct pms_fit *fit, size_t *culprit);

/* user_group.c: the groups for a {...}, or the reason why there can be none. */
PMS_MUST_USE struct pms_error *pms_plan_user_group(struct pms_builder *builder,
                                                   const struct pms_bundle *bundle);

/* wishes.c: the groups for everything else on a hardware PMU. */
PMS_MUST_USE struct pms_error *pms_plan_lane(struct pms_builder *builder,
                                             struct pms_pmu_lane *lane);

/* passes.c */

/* The counters that pinned groups, which never give theirs up, leave of `counters`. */
uint64_t pms_unpinned_counters(const struct pms_builder *builder, const struct pms_pmu_lane *lane,
                               uint64_t counters);

/* Gives the lane's groups their passes and coverage, and their members their counters. */
PMS_MUST_USE struct pms_error *pms_plan_passes(struct pms_builder *builder,
                                               const struct pms_pmu_lane *lane);
