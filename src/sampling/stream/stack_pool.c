#include "sampling/stream/stack_pool.h"

#include "base/clock.h"

/* A batch is a fair sample, and yet brief enough for a change of work to show. */
enum { SMALLEST_BATCH = 128, LARGEST_BATCH = 1 << 15 };
#define SHORTEST_BATCH (100 * PMS_MILLISECOND)
/* 2^32 over the golden ratio. Its multiples spread evenly, however many are taken. */
#define STRIDE 0x9e3779b9U

struct pms_seen_place {
    uint64_t time;
    uint64_t from, to; /* its part of all the weight that the pool has seen */
    struct pms_wait_place place;
};

static int by_stack(const void *left, const void *right)
{
    const struct pms_seen_place *a = left, *b = right;
    return PMS_COMPARE(a->place.stack, b->place.stack) ?: PMS_COMPARE(a->from, b->from);
}

/* Threads repeat the same stacks in turn, and the draws could fall in step with them. */
static void sort_batch(struct pms_stack_pool *pool)
{
    struct pms_seen_place *seen = pool->seen.items + pool->first;
    size_t count = pool->seen.count - pool->first;
    uint64_t from = seen->from;
    qsort(seen, count, sizeof(*seen), by_stack);
    for (; count--; from = seen++->to) {
        seen->to += from - seen->from;
        seen->from = from;
    }
}

static struct pms_error *pay_up_to(struct pms_stack_pool *pool, uint64_t time,
                                   struct pms_payee payee)
{
    size_t kept = 0;
    if (pool->debts.count && pool->seen.count)
        sort_batch(pool);
    PMS_FOR_EACH (debt, &pool->debts) {
        if (debt->start > time)
            pool->debts.items[kept++] = *debt;
        else
            PMS_TRY(payee.pay(payee.context, *debt));
    }
    pool->debts.count = kept;
    return NULL;
}

static bool batch_is_over(const struct pms_stack_pool *pool, uint64_t time)
{
    size_t size = pool->seen.count - pool->first;
    return size >= LARGEST_BATCH ||
           (size >= SMALLEST_BATCH && time - pool->seen.items[pool->first].time >= SHORTEST_BATCH);
}

struct pms_error *pms_stack_pool_add(struct pms_stack_pool *pool, uint64_t time, uint64_t weight,
                                     struct pms_wait_place place, struct pms_payee payee)
{
    if (batch_is_over(pool, time)) {
        PMS_TRY(pay_up_to(pool, pms_vector_last(&pool->seen)->time / 2 + time / 2, payee));
        pool->seen.count -= pool->first;
        memmove(pool->seen.items, pool->seen.items + pool->first,
                pool->seen.count * sizeof(*pool->seen.items));
        pool->first = pool->seen.count;
    }
    uint64_t from = pool->seen.count ? pms_vector_last(&pool->seen)->to : 0;
    return pms_vector_push(&pool->seen, (struct pms_seen_place){time, from, from + weight, place});
}

struct pms_error *pms_stack_pool_finish(struct pms_stack_pool *pool, struct pms_payee payee)
{
    if (pool->seen.count - pool->first < SMALLEST_BATCH)
        pool->first = 0;
    return pay_up_to(pool, UINT64_MAX, payee);
}

struct pms_wait_place pms_stack_pool_draw(struct pms_stack_pool *pool)
{
    const struct pms_seen_place *seen = pool->seen.items;
    size_t low = pool->first;
    uint64_t weight = pms_vector_last(&pool->seen)->to - seen[low].from;
    pool->turn += STRIDE;
    uint64_t point = seen[low].from + (uint64_t)((unsigned __int128)weight * pool->turn >> 32);
    for (size_t high = pool->seen.count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(seen[middle].from <= point ? &low : &high) = middle;
    }
    return seen[low].place;
}

void pms_stack_pool_release(struct pms_stack_pool *pool)
{
    pms_vector_release(&pool->seen);
    pms_vector_release(&pool->debts);
}
