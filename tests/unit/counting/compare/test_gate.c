/* Simulated commands, run in the real order and judged by the real estimator. */
#include "counting/compare/estimate.h"
#include "counting/compare/order.h"
#include "noise.h"

enum { TRIALS = 1000, MOST_RUNS = 2000 };

/* What a run costs, as a multiple of its command's own cost. `start` counts the runs of both. */
typedef double machine(size_t start, size_t command, uint64_t *seed);

#define MACHINE(name)                                                                              \
    static double name(__attribute__((unused)) size_t start,                                       \
                       __attribute__((unused)) size_t command, uint64_t *seed)

MACHINE(quiet)
{
    return 1 + 0.03 * normal(seed);
}

static double disturbed(double share, uint64_t *seed)
{
    double cost = quiet(0, 0, seed);
    return uniform(seed) < share ? cost * (3 + 17 * uniform(seed)) : cost;
}

MACHINE(one_in_ten_is_slow)
{
    return disturbed(0.1, seed);
}

MACHINE(one_in_five_is_slow)
{
    return disturbed(0.2, seed);
}

/* A Pareto tail without a variance. */
MACHINE(long_tail)
{
    return 0.9 + 0.1 * pow(uniform(seed), -1 / 1.1);
}

MACHINE(period_2)
{
    return (1 + (start % 2 == 0)) * (1 + 0.001 * normal(seed));
}

MACHINE(period_3)
{
    return (1 + (start % 3 == 0)) * (1 + 0.001 * normal(seed));
}

MACHINE(period_4)
{
    return (1 + (start % 4 == 0)) * (1 + 0.001 * normal(seed));
}

MACHINE(period_4_in_twos)
{
    return (1 + ((start + 1) % 4 < 2)) * (1 + 0.001 * normal(seed));
}

MACHINE(coin_toss)
{
    return (1 + (uniform(seed) < 0.5)) * quiet(0, 0, seed);
}

MACHINE(drift)
{
    return (1 + 0.03 * (double)start) * quiet(0, 0, seed);
}

MACHINE(sudden_load)
{
    return (start < 13 ? 1 : 3) * quiet(0, 0, seed);
}

MACHINE(second_is_slow_at_times)
{
    return disturbed(command ? 0.3 : 0, seed);
}

struct setting {
    const char *name;
    machine *machine;
    size_t runs;
    double change, limit;
    bool saved; /* judged without pairs, as files are */
};

static struct pms_estimate run(struct setting setting, uint64_t *seed, struct pms_change *of_means)
{
    double values[2][MOST_RUNS];
    struct pms_run_order order = {2, random_next(seed)};
    pms_run_order_deal(&order, setting.runs);
    for (size_t i = 0, start = 0, round[2]; i < setting.runs; i++) {
        pms_run_order_next(&order, round);
        for (size_t *command = round; command < round + 2; command++)
            values[*command][i] =
                (*command ? 1 + setting.change : 1) * setting.machine(start++, *command, seed);
    }
    struct pms_contest contest = {
        {values[0], setting.runs}, {values[1], setting.runs}, !setting.saved, false, 0.95};
    struct pms_estimate estimate;
    assert_ok(pms_estimate_change(&contest, &estimate));
    if (of_means)
        *of_means = pms_change_between(pms_runs_summarise(contest.baseline),
                                       pms_runs_summarise(contest.other), 0.95);
    return estimate;
}

struct shares {
    double failed, passed;
};

static struct shares simulate(struct setting setting)
{
    struct shares shares = {0};
    double means_failed = 0;
    uint64_t seed = 1;
    for (int trial = 0; trial < TRIALS; trial++) {
        struct pms_change of_means, change = run(setting, &seed, &of_means).change;
        shares.failed += (change.low > setting.limit) / (double)TRIALS;
        shares.passed += (change.high <= setting.limit) / (double)TRIALS;
        means_failed += (of_means.low > setting.limit) / (double)TRIALS;
    }
    print_message("%s, %zu %s runs, %+.0f%%: %.1f%% fail and %.1f%% pass; by means %.1f%% fail\n",
                  setting.name, setting.runs, setting.saved ? "saved" : "paired",
                  100 * setting.change, 100 * shares.failed, 100 * shares.passed,
                  100 * means_failed);
    return shares;
}

#define NAMED(machine) #machine, machine

TEST(outliers_do_not_hide_a_regression)
{
    static const struct {
        const char *name;
        machine *machine;
        size_t runs;
        double power;
    } cases[] = {
        {NAMED(one_in_ten_is_slow), 10, 0.98},  {NAMED(one_in_five_is_slow), 10, 0.9},
        {NAMED(one_in_five_is_slow), 20, 0.98}, {NAMED(long_tail), 10, 0.9},
        {NAMED(long_tail), 20, 0.98},
    };
    for (size_t i = 0; i < 2 * PMS_LENGTH(cases); i++) {
        __auto_type wanted = cases[i / 2];
        struct shares shares =
            simulate((struct setting){wanted.name, wanted.machine, wanted.runs, 0.6, 0.1, i % 2});
        assert_true(shares.failed >= wanted.power && shares.passed <= 0.015);
    }
}

TEST(a_command_rarely_fails_against_itself)
{
    static const struct setting settings[] = {
        {NAMED(quiet)},     {NAMED(one_in_five_is_slow)},
        {NAMED(long_tail)}, {NAMED(period_2)},
        {NAMED(period_3)},  {NAMED(period_4)},
        {NAMED(coin_toss)}, {NAMED(period_4_in_twos)},
        {NAMED(drift)},     {NAMED(sudden_load)},
    };
    for (size_t i = 0; i < PMS_LENGTH(settings); i++) {
        for (size_t runs = 10; runs <= 21; runs += 11) {
            struct setting setting = {settings[i].name, settings[i].machine, runs, 0, 0.02};
            assert_true(simulate(setting).failed <= (setting.machine == period_2 ? 0 : 0.04));
        }
    }
}

TEST(a_drift_does_not_hide_a_regression)
{
    assert_true(simulate((struct setting){NAMED(drift), 10, 0.1, 0.02}).failed >= 0.95);
}

TEST(outliers_of_one_command_alone_are_its_own)
{
    for (int saved = 0; saved < 2; saved++) {
        struct shares shares =
            simulate((struct setting){NAMED(second_is_slow_at_times), 30, 0, 0.1, saved});
        assert_true(shares.failed >= 0.85 && shares.passed <= 0.01);
        shares = simulate((struct setting){NAMED(second_is_slow_at_times), 10, 0, 0.1, saved});
        /* One time in seven, at most one of ten runs is slow. */
        assert_true(shares.passed <= 0.2);
    }
}

TEST(the_runs_that_are_asked_for_usually_settle_it)
{
    struct setting setting = {NAMED(quiet), 10, 0, 0.02};
    uint64_t seed = 1;
    double asked = 0, settled = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        struct pms_change change = run(setting, &seed, NULL).change;
        double needed = pms_runs_needed(change, setting.runs, setting.limit, 0.95);
        if (change.high <= setting.limit || change.low > setting.limit || needed > MOST_RUNS)
            continue;
        struct setting again = setting;
        again.runs = (size_t)needed;
        asked++;
        settled += run(again, &seed, NULL).change.high <= setting.limit;
    }
    print_message("%.1f%% are settled\n", 100 * settled / asked);
    assert_true(asked > TRIALS / 4.0 && settled / asked >= 0.75);
}

TEST(every_command_has_every_place_and_neighbour_equally_often)
{
    for (size_t count = 1; count <= 7; count++) {
        size_t places[7][7] = {0}, neighbours[7][7] = {0}, round[7];
        struct pms_run_order order = {count, count};
        pms_run_order_deal(&order, 4 * count);
        while (order.rounds_left) {
            pms_run_order_next(&order, round);
            for (size_t place = 0; place < count; place++) {
                places[round[place]][place]++;
                neighbours[round[place]][round[place - (place > 0)]]++;
            }
        }
        for (size_t i = 0; i < count * count; i++) {
            assert_int_equal(places[i / count][i % count], 4);
            assert_int_equal(neighbours[i / count][i % count], 4);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(outliers_do_not_hide_a_regression),
        cmocka_unit_test(a_command_rarely_fails_against_itself),
        cmocka_unit_test(a_drift_does_not_hide_a_regression),
        cmocka_unit_test(outliers_of_one_command_alone_are_its_own),
        cmocka_unit_test(the_runs_that_are_asked_for_usually_settle_it),
        cmocka_unit_test(every_command_has_every_place_and_neighbour_equally_often),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
