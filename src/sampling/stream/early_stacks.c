#include "sampling/stream/early_stacks.h"

#include "base/clock.h"

enum {
    FEWEST_LENDERS = 8,
    FEWEST_SIGHTINGS = 32,
    /* The older half is dropped once the other is a fair sample, so that a change of work shows. */
    FEWEST_KEPT = 128,
    MOST_KEPT = 1 << 14,
    MOST_OWED_FOR_EACH_SEEN = 16,
};
#define SHORTEST_SPAN_KEPT (100 * PMS_MILLISECOND)
#define FRESH_TIME (2 * PMS_SECOND)
#define LONGEST_SLICE (PMS_MILLISECOND / 2)
/* 2^32 over the golden ratio. Its multiples spread evenly, however many are taken. */
#define STRIDE 0x9e3779b9U

struct seen_stack {
    uint64_t time;
    uint64_t from, to; /* its part of all the weight that the pool has seen */
    uint32_t stack;
};

struct pms_early_pool {
    PMS_VECTOR(struct seen_stack) seen;
    struct pms_time_pieces debts;
    uint64_t owed, lenders;
    uint32_t turn;
};

static struct pms_error *find_pool(struct pms_early_stacks *stacks, uint64_t kin,
                                   struct pms_early_pool **pool)
{
    size_t index = pms_map_get(&stacks->by_kin, kin);
    if (index == PMS_NONE) {
        index = stacks->pools.count;
        PMS_TRY(pms_vector_push(&stacks->pools, (struct pms_early_pool){0}));
        PMS_TRY(pms_map_put(&stacks->by_kin, kin, index));
    }
    *pool = &stacks->pools.items[index];
    return NULL;
}

static uint64_t kept_weight(const struct pms_early_pool *pool)
{
    return pool->seen.count ? pms_vector_last(&pool->seen)->to - pool->seen.items[0].from : 0;
}

static bool is_fair(const struct pms_early_pool *pool)
{
    return pool->lenders >= FEWEST_LENDERS && pool->seen.count >= FEWEST_SIGHTINGS;
}

static uint32_t draw(struct pms_early_pool *pool)
{
    pool->turn += STRIDE;
    uint64_t point = pool->seen.items[0].from +
                     (uint64_t)((unsigned __int128)kept_weight(pool) * pool->turn >> 32);
    size_t low = 0;
    for (size_t high = pool->seen.count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(pool->seen.items[middle].from <= point ? &low : &high) = middle;
    }
    return pool->seen.items[low].stack;
}

/* With no pool, the piece keeps its lack of a stack. */
static struct pms_error *share_out(struct pms_early_stacks *stacks, struct pms_early_pool *pool,
                                   struct pms_time_piece rest, struct pms_ledger *ledger)
{
    for (uint64_t left = pool ? (rest.length + LONGEST_SLICE - 1) / LONGEST_SLICE : 1; left;
         left--) {
        struct pms_time_piece slice = rest;
        slice.length /= left;
        slice.elapsed /= left;
        slice.place.stack = pool ? draw(pool) : PMS_NO_STACK;
        *(slice.place.stack == PMS_NO_STACK ? &stacks->unplaced : &stacks->lent) += slice.length;
        PMS_TRY(pms_ledger_add(ledger, slice));
        rest.start += slice.length;
        rest.length -= slice.length;
        rest.elapsed -= slice.elapsed;
    }
    return NULL;
}

static struct pms_error *pay_debts(struct pms_early_stacks *stacks, struct pms_early_pool *pool,
                                   struct pms_ledger *ledger)
{
    bool lends = is_fair(pool) || pool->owed / MOST_OWED_FOR_EACH_SEEN < kept_weight(pool);
    PMS_FOR_EACH (debt, &pool->debts)
        PMS_TRY(share_out(stacks, lends ? pool : NULL, *debt, ledger));
    pms_vector_release(&pool->debts);
    pool->owed = 0;
    return NULL;
}

static void forget_older_half(struct pms_early_pool *pool)
{
    size_t half = pool->seen.count / 2;
    if (half < FEWEST_KEPT ||
        (half < MOST_KEPT &&
         pms_vector_last(&pool->seen)->time - pool->seen.items[half].time < SHORTEST_SPAN_KEPT))
        return;
    pool->seen.count -= half;
    memmove(pool->seen.items, pool->seen.items + half,
            pool->seen.count * sizeof(*pool->seen.items));
}

struct pms_error *pms_early_stacks_add(struct pms_early_stacks *stacks, uint64_t kin,
                                       struct pms_early_sighting sighting,
                                       struct pms_ledger *ledger)
{
    struct pms_early_pool *pool;
    PMS_TRY(find_pool(stacks, kin, &pool));
    uint64_t from = pool->seen.count ? pms_vector_last(&pool->seen)->to : 0;
    PMS_TRY(
        pms_vector_push(&pool->seen, (struct seen_stack){sighting.time, from,
                                                         from + sighting.weight, sighting.stack}));
    pool->lenders += sighting.is_first;
    forget_older_half(pool);
    return is_fair(pool) && pool->seen.count >= FEWEST_KEPT ? pay_debts(stacks, pool, ledger)
                                                            : NULL;
}

bool pms_early_stacks_abound(const struct pms_early_stacks *stacks, uint64_t kin, uint64_t now)
{
    size_t index = pms_map_get(&stacks->by_kin, kin);
    const struct pms_early_pool *pool = index == PMS_NONE ? NULL : &stacks->pools.items[index];
    return pool && is_fair(pool) && now - pms_vector_last(&pool->seen)->time < FRESH_TIME;
}

struct pms_error *pms_early_stacks_lend(struct pms_early_stacks *stacks, uint64_t kin,
                                        struct pms_time_piece piece, uint64_t now,
                                        struct pms_ledger *ledger)
{
    struct pms_early_pool *pool;
    PMS_TRY(find_pool(stacks, kin, &pool));
    if (pms_early_stacks_abound(stacks, kin, now))
        return share_out(stacks, pool, piece, ledger);
    pool->owed += piece.length;
    return pms_vector_push(&pool->debts, piece);
}

struct pms_error *pms_early_stacks_finish(struct pms_early_stacks *stacks,
                                          struct pms_ledger *ledger)
{
    PMS_FOR_EACH (pool, &stacks->pools)
        PMS_TRY(pay_debts(stacks, pool, ledger));
    return NULL;
}

void pms_early_stacks_release(struct pms_early_stacks *stacks)
{
    PMS_FOR_EACH (pool, &stacks->pools) {
        pms_vector_release(&pool->seen);
        pms_vector_release(&pool->debts);
    }
    pms_vector_release(&stacks->pools);
    pms_map_release(&stacks->by_kin);
}
