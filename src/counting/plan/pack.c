/*
 * Iterated greedy packing. Feeding the wishes back in, group by group, never needs more groups than
 * before, and in a new order of the groups it often needs fewer.
 */
#include "counting/plan/pack.h"

#include "base/arena.h"
#include "base/map.h"
#include "counting/plan/squeeze.h"

enum {
    OPEN_GROUPS = 64,    /* a wish is offered to this many of the latest groups */
    BATCH = 256,         /* single events that are sorted together */
    MOST_ROUNDS = 100,   /* the search ends after these, */
    MOST_OFFERS = 40000, /* or these, or when it reaches the lower bound */
    MOST_MASKS = 32,     /* distinct sets of counters that the lower bound considers */
};

struct ranked {
    uint64_t rank;
    size_t wish;
};

struct search {
    const struct pms_pack_problem *problem;
    struct pms_fit *open; /* group g is at g % OPEN_GROUPS */
    uint64_t *holders;    /* for each need, bit n: it is in open[n] */
    struct ranked *order;
    size_t *group_of;
    size_t groups, opens, offers;
    uint64_t random;
};

/* Hall's condition: events confined to a set of counters need that many turns on them. */
static size_t lower_bound(const struct search *search)
{
    const struct pms_pack_problem *problem = search->problem;
    uint64_t masks[MOST_MASKS] = {problem->empty.free, problem->empty.free & ~PMS_ALL_FIXED};
    size_t users[MOST_MASKS] = {0}, distinct = 2, events = 0;
    memset(search->holders, 0, problem->need_count * sizeof(uint64_t));
    PMS_FOR_EACH (item, &problem->items) {
        if (search->holders[*item]++)
            continue;
        uint64_t mask = problem->needs[*item].counters & problem->empty.free;
        size_t at = 0;
        while (at < distinct && masks[at] != mask)
            at++;
        events++;
        if (mask && at < MOST_MASKS) {
            masks[at] = mask;
            users[at]++;
            distinct = PMS_MAX(distinct, at + 1);
        }
    }
    size_t bound = (events + problem->empty.limit - 1) / problem->empty.limit;
    for (size_t i = 0; i < distinct; i++) {
        size_t confined = 0, counters = (size_t)__builtin_popcountll(masks[i]);
        for (size_t j = 0; j < distinct; j++)
            confined += masks[j] & ~masks[i] ? 0 : users[j];
        if (counters)
            bound = PMS_MAX(bound, (confined + counters - 1) / counters);
    }
    return bound;
}

/* How many of its events a wish would add to an open group: all, and those on general counters. */
struct cost {
    size_t events, general;
};

static struct cost cost_in(const struct search *search, struct pms_wish wish, size_t slot)
{
    struct cost cost = {0};
    for (size_t i = 0; i < wish.count; i++) {
        size_t item = search->problem->items.items[wish.first + i];
        uint64_t counters = search->problem->needs[item].counters;
        bool missing = !(search->holders[item] >> slot & 1);
        cost.events += missing;
        cost.general += missing && counters && !(counters & PMS_ALL_FIXED);
    }
    return cost;
}

static bool add_missing(const struct search *search, struct pms_wish wish, size_t slot,
                        struct pms_fit *fit)
{
    for (size_t i = 0; i < wish.count; i++) {
        size_t item = search->problem->items.items[wish.first + i];
        if (!(search->holders[item] >> slot & 1) &&
            pms_fit_add(fit, &search->problem->needs[item]) != PMS_FITS)
            return false;
    }
    return true;
}

/* The open group that takes the wish for the fewest new events, or PMS_NONE. */
static size_t cheapest_group(struct search *search, struct pms_wish wish)
{
    size_t best = PMS_NONE, least = SIZE_MAX;
    size_t group = search->groups > OPEN_GROUPS ? search->groups - OPEN_GROUPS : 0;
    for (; group < search->groups && least; group++) {
        size_t slot = group % OPEN_GROUPS;
        const struct pms_fit *fit = &search->open[slot];
        struct cost cost = cost_in(search, wish, slot);
        size_t weight = cost.general * PMS_MOST_TOGETHER + cost.events;
        search->offers++;
        if (weight >= least || fit->count + cost.events > fit->limit ||
            cost.general > (size_t)__builtin_popcountll(fit->free & ~PMS_ALL_FIXED))
            continue;
        struct pms_fit trial = *fit;
        if (add_missing(search, wish, slot, &trial)) {
            best = group;
            least = weight;
        }
    }
    return best;
}

static size_t open_group(struct search *search)
{
    size_t slot = search->groups % OPEN_GROUPS;
    struct pms_fit *fit = &search->open[slot];
    for (size_t i = 0; search->groups >= OPEN_GROUPS && i < fit->count; i++)
        search->holders[fit->needs[i] - search->problem->needs] &= ~(UINT64_C(1) << slot);
    *fit = search->problem->empty;
    return search->groups++;
}

static int compare_ranks(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    return PMS_COMPARE(a->rank, b->rank) ?: PMS_COMPARE(a->wish, b->wish);
}

static void pack_in_order(struct search *search)
{
    const struct pms_pack_problem *problem = search->problem;
    qsort(search->order, problem->wishes.count, sizeof(*search->order), compare_ranks);
    memset(search->holders, 0, problem->need_count * sizeof(uint64_t));
    search->groups = search->opens = 0;
    for (size_t i = 0; i < problem->wishes.count; i++) {
        struct pms_wish wish = problem->wishes.items[search->order[i].wish];
        size_t group = cheapest_group(search, wish);
        if (group == PMS_NONE)
            group = open_group(search);
        size_t slot = group % OPEN_GROUPS;
        search->opens += cost_in(search, wish, slot).events;
        add_missing(search, wish, slot, &search->open[slot]);
        for (size_t j = 0; j < wish.count; j++)
            search->holders[problem->items.items[wish.first + j]] |= UINT64_C(1) << slot;
        search->group_of[search->order[i].wish] = group;
    }
}

/*
 * Large wishes, and events with few counters to choose from, go first. Single events go in batches,
 * so that the easy ones still find the groups of the hard ones open.
 */
static void rank_by_difficulty(struct search *search)
{
    const struct pms_pack_problem *problem = search->problem;
    for (size_t i = 0, singles = 0; i < problem->wishes.count; i++) {
        struct pms_wish wish = problem->wishes.items[i];
        uint64_t difficulty = 0;
        for (size_t j = 0; j < wish.count; j++) {
            uint64_t counters = problem->needs[problem->items.items[wish.first + j]].counters;
            if (counters && !(counters & PMS_ALL_FIXED))
                difficulty += 1024 + 1024 / (uint64_t)__builtin_popcountll(counters);
        }
        uint64_t batch = wish.count == 1 ? singles++ / BATCH : 0;
        search->order[i] = (struct ranked){batch << 32 | (UINT32_MAX - difficulty), i};
    }
}

static uint64_t scramble(uint64_t seed, uint64_t value)
{
    return pms_hash_mix(pms_hash_mix(seed + value) ^ seed);
}

/* Shuffles the groups, and the wishes within each. */
static void rank_by_group(struct search *search)
{
    uint64_t seed = search->random = scramble(search->random, 1);
    for (size_t i = 0; i < search->problem->wishes.count; i++) {
        uint64_t rank = scramble(seed, search->group_of[i]) << 32 | scramble(~seed, i) >> 32;
        search->order[i] = (struct ranked){rank, i};
    }
}

struct pms_error *pms_pack(const struct pms_pack_problem *problem, size_t *group_of, size_t *groups)
{
    size_t wishes = problem->wishes.count, opens = SIZE_MAX;
    *groups = 0;
    if (!wishes)
        return NULL;
    PMS_SCOPED(pms_arena_release) struct pms_arena arena = {0};
    struct search search = {problem};
    search.open = PMS_NEED(pms_arena_new(&arena, struct pms_fit, PMS_MIN(wishes, OPEN_GROUPS)));
    search.holders = PMS_NEED(pms_arena_new(&arena, uint64_t, problem->need_count));
    search.order = PMS_NEED(pms_arena_new(&arena, struct ranked, wishes));
    search.group_of = PMS_NEED(pms_arena_new(&arena, size_t, wishes));
    size_t bound = lower_bound(&search);
    rank_by_difficulty(&search);
    for (size_t round = 0; round < MOST_ROUNDS && search.offers < MOST_OFFERS; round++) {
        pack_in_order(&search);
        if (!round || search.groups < *groups ||
            (search.groups == *groups && search.opens < opens)) {
            *groups = search.groups;
            opens = search.opens;
            memcpy(group_of, search.group_of, wishes * sizeof(*group_of));
        }
        if (*groups <= bound)
            break;
        rank_by_group(&search);
    }
    /* New orders seldom get rid of the very last group that can go. */
    size_t offers = 0, most_offers = PMS_MIN(3 * wishes * wishes, (size_t)MOST_OFFERS);
    for (size_t before = SIZE_MAX; *groups > PMS_MAX(bound, 1) && *groups < before;) {
        before = *groups;
        PMS_TRY(pms_squeeze(problem, group_of, groups, &offers, most_offers));
    }
    return NULL;
}
