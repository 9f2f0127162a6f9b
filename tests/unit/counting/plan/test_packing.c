/* Matching and packing against brute force, on random problems. */
#include "check.h"

#include "counting/plan/pack.h"

enum { MOST_EVENTS = 9, MOST_WISHES = 7, COUNTERS = 5 };

static bool can_seat(const struct pms_need *needs, unsigned events, uint64_t free)
{
    if (!events)
        return true;
    uint64_t allowed = needs[__builtin_ctz(events)].counters & free;
    for (; allowed; allowed &= allowed - 1)
        if (can_seat(needs, events & (events - 1), free & ~(allowed & -allowed)))
            return true;
    return false;
}

/* `events` has a bit for each need. There are two shared registers. */
static bool really_fits(const struct pms_need *needs, unsigned events)
{
    unsigned values = 0;
    for (unsigned i = 0; i < MOST_EVENTS; i++)
        if (events >> i & 1 && needs[i].shared.name)
            values |= 1U << needs[i].shared.value;
    return __builtin_popcount(values) <= 2 && can_seat(needs, events, UINT64_MAX);
}

static uint64_t all_counters(void)
{
    return pms_counter_set((1 << COUNTERS) - 1, 1);
}

static void make_needs(uint64_t *seed, struct pms_need *needs)
{
    for (size_t i = 0; i < MOST_EVENTS; i++) {
        uint64_t general = 1 + random_below(seed, (1 << COUNTERS) - 1);
        general = (general & random_next(seed)) ?: general;
        needs[i] = (struct pms_need){pms_counter_set(general, random_below(seed, 6) == 0)};
        if (random_below(seed, 3) == 0)
            needs[i].shared = (struct pms_claim){"offcore", 2, random_below(seed, 4)};
    }
}

TEST(matching_is_exact)
{
    uint64_t seed = 1;
    size_t fitting = 0;
    for (int round = 0; round < 20000; round++) {
        struct pms_need needs[MOST_EVENTS];
        make_needs(&seed, needs);
        struct pms_fit fit = {.free = all_counters(), .limit = SIZE_MAX};
        size_t count = 1 + random_below(&seed, COUNTERS + 2), added = 0;
        while (added < count && pms_fit_add(&fit, &needs[added]) == PMS_FITS)
            added++;
        assert_int_equal(added == count, really_fits(needs, (1U << count) - 1));
        uint64_t taken = 0;
        for (size_t i = 0; added == count && i < count; i++) {
            uint64_t counter = UINT64_C(1) << pms_fit_counter(&fit, i);
            assert_true(counter & needs[i].counters & ~taken);
            taken |= counter;
        }
        fitting += added == count;
    }
    assert_in_range(fitting, 5000, 15000);
}

static size_t fewest_groups(const struct pms_need *needs, const unsigned *wishes, size_t count,
                            unsigned *groups, size_t used)
{
    if (!count)
        return used;
    size_t best = SIZE_MAX;
    groups[used] = 0;
    for (size_t i = 0; i <= used; i++) {
        unsigned before = i < used ? groups[i] : 0;
        groups[i] = before | *wishes;
        if (really_fits(needs, groups[i])) {
            size_t needed = fewest_groups(needs, wishes + 1, count - 1, groups, used + (i == used));
            best = PMS_MIN(best, needed);
        }
        groups[i] = before;
    }
    return best;
}

static void add_wish(struct pms_pack_problem *problem, unsigned events)
{
    struct pms_wish wish = {problem->items.count, (size_t)__builtin_popcount(events)};
    assert_ok(pms_vector_push(&problem->wishes, wish));
    for (; events; events &= events - 1)
        assert_ok(pms_vector_push(&problem->items, (size_t)__builtin_ctz(events)));
}

TEST(packing_finds_the_fewest_groups)
{
    uint64_t seed = 2;
    size_t hard = 0;
    for (int round = 0; round < 3000; round++) {
        struct pms_need needs[MOST_EVENTS];
        make_needs(&seed, needs);
        struct pms_pack_problem problem = {
            {.free = all_counters(), .limit = PMS_MOST_TOGETHER}, needs, MOST_EVENTS};
        unsigned wishes[MOST_WISHES], groups[MOST_WISHES + 1] = {0};
        for (size_t i = 0; i < MOST_WISHES; i++) {
            do {
                wishes[i] = 0;
                for (size_t size = 1 + random_below(&seed, 3); size > 0; size--)
                    wishes[i] |= 1U << random_below(&seed, MOST_EVENTS);
            } while (!really_fits(needs, wishes[i]));
            add_wish(&problem, wishes[i]);
        }
        size_t group_of[MOST_WISHES], count;
        assert_ok(pms_pack(&problem, group_of, &count));
        for (size_t i = 0; i < MOST_WISHES; i++) {
            assert_true(group_of[i] < count);
            assert_true(really_fits(needs, groups[group_of[i]] |= wishes[i]));
        }
        assert_int_equal(count, fewest_groups(needs, wishes, MOST_WISHES, groups, 0));
        hard += count > 2;
        pms_vector_release(&problem.wishes);
        pms_vector_release(&problem.items);
    }
    assert_true(hard > 300);
}

TEST(packing_fills_thousands_of_groups)
{
    enum { EVENTS = 20000 };
    PMS_FREED struct pms_need *needs = calloc(EVENTS, sizeof(*needs));
    PMS_FREED size_t *group_of = calloc(EVENTS, sizeof(*group_of));
    assert_true(needs && group_of);
    struct pms_pack_problem problem = {
        {.free = all_counters(), .limit = PMS_MOST_TOGETHER}, needs, EVENTS};
    for (size_t i = 0; i < EVENTS; i++) {
        needs[i].counters = all_counters() & ~PMS_ALL_FIXED;
        assert_ok(pms_vector_push(&problem.wishes, (struct pms_wish){i, 1}));
        assert_ok(pms_vector_push(&problem.items, i));
    }
    size_t count;
    assert_ok(pms_pack(&problem, group_of, &count));
    assert_int_equal(count, EVENTS / COUNTERS);
    pms_vector_release(&problem.wishes);
    pms_vector_release(&problem.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matching_is_exact),
        cmocka_unit_test(packing_finds_the_fewest_groups),
        cmocka_unit_test(packing_fills_thousands_of_groups),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
