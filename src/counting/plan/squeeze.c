/*
 * Does away with a packing's last group. A homeless wish pushes its way into the group where it
 * displaces the least weight, and gains weight each time, so that the awkward wishes end up placed
 * and the easy ones find room elsewhere.
 */
#include "counting/plan/squeeze.h"

#include "base/arena.h"
#include "base/map.h"

struct tenant {
    size_t wish, weight;
    struct tenant *next; /* of its group, the heaviest first, or of the homeless */
};

struct squeeze {
    const struct pms_pack_problem *problem;
    struct tenant **groups, *homeless;
    size_t count, *offers;
    size_t *seen_in, trials; /* for each need, the last trial that had it */
    uint64_t random;
};

/* Leaves the fit as it was, unless the wish fits. */
static bool admit(struct squeeze *squeeze, struct pms_fit *fit, const struct tenant *tenant)
{
    const struct pms_pack_problem *problem = squeeze->problem;
    struct pms_wish wish = problem->wishes.items[tenant->wish];
    const size_t *items = &problem->items.items[wish.first];
    struct pms_fit_mark mark = pms_fit_mark(fit);
    ++*squeeze->offers;
    for (size_t i = 0; i < wish.count; i++) {
        if (squeeze->seen_in[items[i]] != squeeze->trials &&
            pms_fit_add(fit, &problem->needs[items[i]]) != PMS_FITS) {
            pms_fit_restore(fit, &mark);
            return false;
        }
    }
    for (size_t i = 0; i < wish.count; i++)
        squeeze->seen_in[items[i]] = squeeze->trials;
    return true;
}

static void begin_trial(struct squeeze *squeeze, struct pms_fit *fit, const struct tenant *newcomer)
{
    struct pms_fit_mark empty = pms_fit_mark(&squeeze->problem->empty);
    pms_fit_restore(fit, &empty);
    squeeze->trials++;
    admit(squeeze, fit, newcomer);
}

static size_t cheapest_group(struct squeeze *squeeze, struct pms_fit *fit,
                             const struct tenant *newcomer)
{
    size_t best = 0, least = SIZE_MAX;
    squeeze->random = pms_hash_mix(squeeze->random + 1);
    for (size_t i = 0; i < squeeze->count && least; i++) {
        size_t group = (i + squeeze->random % squeeze->count) % squeeze->count, displaced = 0;
        begin_trial(squeeze, fit, newcomer);
        for (struct tenant *at = squeeze->groups[group]; at && displaced < least; at = at->next)
            displaced += admit(squeeze, fit, at) ? 0 : at->weight;
        if (displaced < least) {
            best = group;
            least = displaced;
        }
    }
    return best;
}

static void insert_by_weight(struct tenant **list, struct tenant *tenant)
{
    while (*list && (*list)->weight > tenant->weight)
        list = &(*list)->next;
    tenant->next = *list;
    *list = tenant;
}

static void house_one(struct squeeze *squeeze, struct pms_fit *fit)
{
    struct tenant *newcomer = squeeze->homeless;
    squeeze->homeless = newcomer->next;
    struct tenant **group = &squeeze->groups[cheapest_group(squeeze, fit, newcomer)];
    begin_trial(squeeze, fit, newcomer);
    bool pushed = false;
    for (struct tenant **link = group, *at; (at = *link);) {
        if (admit(squeeze, fit, at)) {
            link = &at->next;
            continue;
        }
        *link = at->next;
        insert_by_weight(&squeeze->homeless, at);
        pushed = true;
    }
    newcomer->weight += pushed;
    insert_by_weight(group, newcomer);
}

struct pms_error *pms_squeeze(const struct pms_pack_problem *problem, size_t *group_of,
                              size_t *groups, size_t *offers, size_t most_offers)
{
    PMS_SCOPED(pms_arena_release) struct pms_arena arena = {0};
    struct squeeze squeeze = {problem, .count = *groups - 1, .offers = offers};
    struct tenant *tenants = PMS_NEED(pms_arena_new(&arena, struct tenant, problem->wishes.count));
    squeeze.groups = PMS_NEED(pms_arena_new(&arena, struct tenant *, *groups));
    squeeze.seen_in = PMS_NEED(pms_arena_new(&arena, size_t, problem->need_count));
    for (size_t i = 0; i < problem->wishes.count; i++) {
        tenants[i] = (struct tenant){i, 1};
        insert_by_weight(&squeeze.groups[group_of[i]], &tenants[i]);
    }
    squeeze.homeless = squeeze.groups[squeeze.count];
    struct pms_fit fit = problem->empty;
    while (squeeze.homeless && *offers < most_offers)
        house_one(&squeeze, &fit);
    if (squeeze.homeless)
        return NULL;
    for (size_t group = 0; group < squeeze.count; group++)
        for (const struct tenant *at = squeeze.groups[group]; at; at = at->next)
            group_of[at->wish] = group;
    *groups = squeeze.count;
    return NULL;
}
