#include "sampling/stream/early_stacks.h"

#include "base/clock.h"
#include "sampling/stream/stack_pool.h"

enum {
    FEWEST_LENDERS = 8,
    FEWEST_SIGHTINGS = 32,
    MOST_BORROWED_FOR_EACH_SEEN = 16,
    FEWEST_SIGHTINGS_TO_SPLIT_A_THREAD = 3,
    MOST_SLICES = 64,
    LIVES_REMEMBERED = 32,
    USUAL_AGES_TO_BE_OLD = 16,
    USUAL_RUNS_TO_BE_LONG = 4,
};
#define FRESH_TIME (2 * PMS_SECOND)
#define SLICE (PMS_MILLISECOND / 2)
#define LEAST_OLD_AGE (50 * PMS_MILLISECOND)
#define SHORTEST_EARLY_TIME (2 * PMS_MILLISECOND)
#define LONGEST_EARLY_TIME (20 * PMS_MILLISECOND)

struct pms_early_kin {
    struct pms_stack_pool pool;
    uint64_t sightings, lenders, last_seen;
    uint64_t seen, borrowed; /* nanoseconds */
    uint64_t lives;
    struct pms_life_span usual;
};

static const struct pms_early_kin *known_kin(const struct pms_early_stacks *stacks, uint64_t key)
{
    size_t index = pms_map_get(&stacks->by_key, key);
    return index == PMS_NONE ? NULL : &stacks->kins.items[index];
}

static struct pms_error *find_kin(struct pms_early_stacks *stacks, uint64_t key,
                                  struct pms_early_kin **kin)
{
    size_t index = pms_map_get(&stacks->by_key, key);
    if (index == PMS_NONE) {
        index = stacks->kins.count;
        PMS_TRY(pms_vector_push(&stacks->kins, (struct pms_early_kin){0}));
        PMS_TRY(pms_map_put(&stacks->by_key, key, index));
    }
    *kin = &stacks->kins.items[index];
    return NULL;
}

static bool is_fair(const struct pms_early_kin *kin)
{
    return kin->lenders >= FEWEST_LENDERS && kin->sightings >= FEWEST_SIGHTINGS;
}

struct payment {
    struct pms_early_stacks *stacks;
    struct pms_early_kin *kin;
    struct pms_ledger *ledger;
};

static struct pms_error *share_out(void *context, struct pms_time_piece rest)
{
    const struct payment *payment = context;
    struct pms_early_stacks *stacks = payment->stacks;
    struct pms_early_kin *kin = payment->kin;
    bool lends = is_fair(kin) || kin->borrowed / MOST_BORROWED_FOR_EACH_SEEN < kin->seen;
    bool is_rough = kin->sightings / FEWEST_SIGHTINGS_TO_SPLIT_A_THREAD < kin->lenders;
    /* The samples of one thread tell little more than one of them would. */
    rest.grain = lends ? kin->borrowed / PMS_MAX(kin->lenders, 1) : 0;
    for (uint64_t left = lends ? PMS_MIN(rest.length / SLICE + 1, MOST_SLICES) : 1; left; left--) {
        struct pms_time_piece slice = rest;
        slice.length /= left;
        slice.elapsed /= left;
        slice.place.stack = lends ? pms_stack_pool_draw(&kin->pool).stack : PMS_NO_STACK;
        bool is_placed = slice.place.stack != PMS_NO_STACK;
        *(is_placed ? &stacks->lent : &stacks->unplaced) += slice.length;
        stacks->roughly_lent += is_placed && is_rough ? slice.length : 0;
        PMS_TRY(pms_ledger_add(payment->ledger, slice));
        rest.start += slice.length;
        rest.length -= slice.length;
        rest.elapsed -= slice.elapsed;
    }
    return NULL;
}

struct pms_error *pms_early_stacks_add(struct pms_early_stacks *stacks, uint64_t key,
                                       struct pms_early_sighting sighting,
                                       struct pms_ledger *ledger)
{
    struct pms_early_kin *kin;
    PMS_TRY(find_kin(stacks, key, &kin));
    kin->sightings++;
    kin->lenders += sighting.is_first;
    kin->last_seen = sighting.time;
    kin->seen += sighting.weight;
    return pms_stack_pool_add(
        &kin->pool, sighting.time, sighting.weight, (struct pms_wait_place){sighting.stack},
        (struct pms_payee){share_out, &(struct payment){stacks, kin, ledger}});
}

bool pms_early_stacks_abound(const struct pms_early_stacks *stacks, uint64_t key, uint64_t now)
{
    const struct pms_early_kin *kin = known_kin(stacks, key);
    return kin && is_fair(kin) && now - kin->last_seen < FRESH_TIME;
}

struct pms_error *pms_early_stacks_count_life(struct pms_early_stacks *stacks, uint64_t key,
                                              struct pms_life_span life)
{
    struct pms_early_kin *kin;
    PMS_TRY(find_kin(stacks, key, &kin));
    kin->lives++;
    uint64_t share = PMS_MIN(kin->lives, (uint64_t)LIVES_REMEMBERED);
    kin->usual.age += life.age / share - kin->usual.age / share;
    kin->usual.running += life.running / share - kin->usual.running / share;
    return NULL;
}

/* Too few of the rare long threads are seen in spells to say how much of the time is theirs. */
struct pms_life_span pms_early_stacks_limits(const struct pms_early_stacks *stacks, uint64_t key)
{
    const struct pms_early_kin *kin = known_kin(stacks, key);
    if (!kin || kin->lives < FEWEST_LENDERS)
        return (struct pms_life_span){UINT64_MAX, LONGEST_EARLY_TIME};
    uint64_t running = PMS_MAX(kin->usual.running * USUAL_RUNS_TO_BE_LONG, SHORTEST_EARLY_TIME);
    return (struct pms_life_span){PMS_MAX(kin->usual.age * USUAL_AGES_TO_BE_OLD, LEAST_OLD_AGE),
                                  PMS_MIN(running, LONGEST_EARLY_TIME)};
}

struct pms_error *pms_early_stacks_borrow(struct pms_early_stacks *stacks, uint64_t key,
                                          struct pms_time_piece piece)
{
    struct pms_early_kin *kin;
    PMS_TRY(find_kin(stacks, key, &kin));
    kin->borrowed += piece.length;
    return pms_vector_push(&kin->pool.debts, piece);
}

struct pms_error *pms_early_stacks_finish(struct pms_early_stacks *stacks,
                                          struct pms_ledger *ledger)
{
    PMS_FOR_EACH (kin, &stacks->kins)
        PMS_TRY(pms_stack_pool_finish(
            &kin->pool, (struct pms_payee){share_out, &(struct payment){stacks, kin, ledger}}));
    return NULL;
}

void pms_early_stacks_release(struct pms_early_stacks *stacks)
{
    PMS_FOR_EACH (kin, &stacks->kins)
        pms_stack_pool_release(&kin->pool);
    pms_vector_release(&stacks->kins);
    pms_map_release(&stacks->by_key);
}
