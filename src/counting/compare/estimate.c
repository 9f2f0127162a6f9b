/*
 * A disturbance only makes a run worse, so the better half of a side's runs shows its true noise,
 * even when nearly half are disturbed. A run is an outlier if it is worse than its side's median by
 * several times the span of that half. Both sides use the wider span: a command with two usual
 * costs then keeps its dear runs on both sides or on neither.
 */
#include "counting/compare/estimate.h"

#include <math.h>

#include "counting/result/repeat.h"

enum { FENCE_SPANS = 4, FEWEST_KEPT = 3, MANY_RUNS = 10000 };
/* A share of the median, for counts that hardly vary. */
#define LEAST_FENCE 0.01
/* Outliers are left out only where they make much of the standard error. */
#define WORTHWHILE 0.6
/* In standard errors: one side has more outliers than chance explains. */
#define LOPSIDED 2.3
/* The normal quantile for success four times in five. */
#define POWER_QUANTILE 0.84

struct side {
    struct pms_runs runs;
    double sign, median, span; /* `sign` makes worse values larger, and `median` has it */
    double *kept;
    size_t kept_count, outliers;
};

static int ascending(const void *left, const void *right)
{
    return PMS_COMPARE(*(const double *)left, *(const double *)right);
}

static struct side describe_side(struct pms_runs runs, double sign, double *room)
{
    for (size_t i = 0; i < runs.count; i++)
        room[i] = sign * runs.values[i];
    qsort(room, runs.count, sizeof(*room), ascending);
    double median = (room[(runs.count - 1) / 2] + room[runs.count / 2]) / 2;
    return (struct side){runs, sign, median, (median - room[0]) / fabs(median), room};
}

static bool is_outlier(const struct side *side, size_t run, double fence)
{
    return side->sign * side->runs.values[run] > side->median + fence * fabs(side->median);
}

/* A run whose partner is an outlier goes too. */
static void keep_usual_runs(struct side *side, const struct side *partner, double fence)
{
    for (size_t run = 0; run < side->runs.count; run++) {
        if (is_outlier(side, run, fence))
            side->outliers++;
        else if (!partner || !is_outlier(partner, run, fence))
            side->kept[side->kept_count++] = side->runs.values[run];
    }
}

/* Then they may be the command's own doing, and belong in its mean. */
static bool are_lopsided(const struct side *a, const struct side *b)
{
    if (!a->outliers && b->outliers > 1)
        return true;
    double a_runs = (double)a->runs.count, b_runs = (double)b->runs.count;
    double share = (double)(a->outliers + b->outliers) / (a_runs + b_runs);
    return fabs((double)b->outliers / b_runs - (double)a->outliers / a_runs) >
           LOPSIDED * sqrt(share * (1 - share) * (1 / a_runs + 1 / b_runs));
}

static struct pms_change change_of(const struct pms_contest *contest, struct pms_runs baseline,
                                   struct pms_runs other)
{
    if (contest->paired)
        return pms_change_in_pairs(baseline, other, contest->confidence);
    return pms_change_between(pms_runs_summarise(baseline), pms_runs_summarise(other),
                              contest->confidence);
}

/* Outliers in the baseline shrink the ratio and its error alike, so errors are compared to it. */
static double relative_error(struct pms_change change)
{
    return change.error / fabs(1 + change.estimate);
}

struct pms_error *pms_estimate_change(const struct pms_contest *contest,
                                      struct pms_estimate *estimate)
{
    struct pms_change all = change_of(contest, contest->baseline, contest->other);
    *estimate = (struct pms_estimate){all, 0, all.estimate};
    size_t first = contest->baseline.count;
    PMS_FREED double *room = PMS_NEED(calloc(first + contest->other.count, sizeof(double)));
    double sign = contest->higher_is_better ? -1 : 1;
    struct side a = describe_side(contest->baseline, sign, room);
    struct side b = describe_side(contest->other, sign, room + first);
    if (a.median == 0 || b.median == 0)
        return NULL;
    double fence = fmax(FENCE_SPANS * fmax(a.span, b.span), LEAST_FENCE);
    keep_usual_runs(&a, contest->paired ? &b : NULL, fence);
    keep_usual_runs(&b, contest->paired ? &a : NULL, fence);
    if (!(a.outliers + b.outliers) || PMS_MIN(a.kept_count, b.kept_count) < FEWEST_KEPT)
        return NULL;
    struct pms_change usual = change_of(contest, (struct pms_runs){a.kept, a.kept_count},
                                        (struct pms_runs){b.kept, b.kept_count});
    double least_harm = pms_harm(usual, contest->higher_is_better).low;
    /* Leaving runs out must never hide harm that all of them together show. */
    bool hides = pms_harm(all, contest->higher_is_better).low > fmax(least_harm, 0) ||
                 (are_lopsided(&a, &b) && !(least_harm > 0));
    if (!hides && relative_error(usual) < WORTHWHILE * relative_error(all))
        *estimate = (struct pms_estimate){usual, a.outliers + b.outliers, all.estimate};
    return NULL;
}

struct pms_change pms_harm(struct pms_change change, bool higher_is_better)
{
    if (higher_is_better)
        return (struct pms_change){-change.estimate, -change.high, -change.low, change.error};
    return change;
}

double pms_runs_needed(struct pms_change harm, size_t runs, double limit, double confidence)
{
    double errors = pms_student_t(confidence, MANY_RUNS) + POWER_QUANTILE;
    double shrink = errors * harm.error / fabs(harm.estimate - limit);
    /* With few runs the interval is wide for want of degrees of freedom, whatever the error. */
    double needed = fmax((double)runs * shrink * shrink, 2 * (double)runs);
    double step = pow(10, fmax(floor(log10(needed)) - 1, 0));
    return needed <= PMS_MAX_RUNS ? ceil(needed / step) * step : INFINITY;
}
