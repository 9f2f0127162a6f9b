#include "counting/compare/estimate.h"
#include "noise.h"

#define assert_near(value, wanted, margin) assert_true(fabs((value) - (wanted)) <= (margin))

TEST(quantiles_match_the_printed_tables)
{
    static const double rows[][3] = {
        {0.95, 1, 12.706}, {0.95, 2, 4.303},   {0.95, 9, 2.262},  {0.95, 30, 2.042},
        {0.95, 2e6, 1.96}, {0.99, 1, 63.657},  {0.99, 10, 3.169}, {0.5, 5, 0.727},
        {0.999, 4, 8.610}, {0.95, 1.5, 6.017},
    };
    for (size_t i = 0; i < PMS_LENGTH(rows); i++)
        assert_near(pms_student_t(rows[i][0], rows[i][1]), rows[i][2], 0.001);
}

struct side {
    size_t runs;
    double mean, stddev;
};

static struct pms_runs draw(struct side side, double (*noise)(uint64_t *), uint64_t *seed,
                            double *values)
{
    for (size_t i = 0; i < side.runs; i++)
        values[i] = side.mean + side.stddev * noise(seed);
    return (struct pms_runs){values, side.runs};
}

TEST(intervals_cover_as_often_as_they_claim)
{
    enum { TRIALS = 10000 };
    static const struct {
        const char *name;
        double (*noise)(uint64_t *);
        struct side baseline, other;
        double confidence, margin;
    } cases[] = {
        {"no change", normal, {10, 100, 2}, {10, 100, 2}, 0.95, 0.01},
        {"five runs", normal, {5, 100, 5}, {5, 110, 5}, 0.95, 0.012},
        {"three runs", normal, {3, 100, 5}, {3, 110, 5}, 0.95, 0.02},
        {"noisy baseline", normal, {10, 100, 30}, {10, 300, 3}, 0.95, 0.01},
        {"unequal runs", normal, {50, 100, 1}, {6, 50, 8}, 0.95, 0.01},
        {"negative", normal, {10, -100, 5}, {10, -90, 5}, 0.95, 0.01},
        {"99%", normal, {10, 100, 2}, {10, 103, 4}, 0.99, 0.004},
        {"skewed", skewed, {10, 100, 10}, {10, 105, 10}, 0.95, 0.02},
        {"disturbed", spiky, {10, 100, 10}, {10, 105, 10}, 0.95, 0.02},
        {"skewed, one side", skewed, {100, 100, 1}, {100, 105, 10}, 0.95, 0.015},
    };
    uint64_t seed = 6;
    for (size_t i = 0; i < PMS_LENGTH(cases); i++) {
        double truth =
            (cases[i].other.mean - cases[i].baseline.mean) / fabs(cases[i].baseline.mean);
        for (int paired = 0; paired <= (cases[i].baseline.runs == cases[i].other.runs); paired++) {
            double covered = 0, before[100], after[100];
            for (int trial = 0; trial < TRIALS; trial++) {
                struct pms_contest contest = {.paired = paired, .confidence = cases[i].confidence};
                contest.baseline = draw(cases[i].baseline, cases[i].noise, &seed, before);
                contest.other = draw(cases[i].other, cases[i].noise, &seed, after);
                struct pms_estimate found;
                assert_ok(pms_estimate_change(&contest, &found));
                covered += found.change.low <= truth && truth <= found.change.high;
            }
            print_message("%s%s: %.1f%%\n", cases[i].name, paired ? ", in pairs" : "",
                          100 * covered / TRIALS);
            assert_near(covered / TRIALS, cases[i].confidence, cases[i].margin);
        }
    }
}

static struct pms_change change(double mean, double stddev, double other, double other_stddev)
{
    return pms_change_between((struct pms_summary){10, mean, stddev},
                              (struct pms_summary){10, other, other_stddev}, 0.95);
}

TEST(exact_counts_give_an_exact_change)
{
    assert_true(change(100, 0, 150, 0).low == 0.5 && change(100, 0, 150, 0).high == 0.5);
    assert_true(change(0, 0, 0, 0).low == 0 && change(0, 0, 0, 0).high == 0);
    assert_true(change(100, 5, 0, 0).low == -1 && change(100, 5, 0, 0).high == -1);
}

TEST(a_baseline_near_zero_bounds_only_what_it_can)
{
    assert_true(change(0, 0, 5, 1).low == INFINITY);
    assert_true(change(0, 0, 0.1, 0.3).low == -INFINITY);
    assert_true(change(0.1, 0.3, 0.1, 0.3).low == -INFINITY);
    struct pms_change large = change(0.1, 0.3, 100, 1);
    assert_true(large.low > 300 && large.low < large.estimate && large.high == INFINITY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantiles_match_the_printed_tables),
        cmocka_unit_test(intervals_cover_as_often_as_they_claim),
        cmocka_unit_test(exact_counts_give_an_exact_change),
        cmocka_unit_test(a_baseline_near_zero_bounds_only_what_it_can),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
