#include "counting/compare/interval.h"

#include <math.h>

enum { STEPS = 256, MOST_ITERATIONS = 48 };

/*
 * With t = sqrt(freedom) * tan(angle), Student's density is proportional to cos(angle) to the
 * power of freedom - 1. Integrates that from 0 by Simpson's rule.
 */
static double area_up_to(double angle, double freedom)
{
    double step = angle / STEPS, sum = 0;
    for (int i = 0; i <= STEPS; i++)
        sum += (i == 0 || i == STEPS ? 1 : i % 2 ? 4 : 2) * pow(cos(i * step), freedom - 1);
    return sum * step / 3;
}

/* The area is concave, so Newton's method climbs to the answer from 0 without passing it. */
double pms_student_t(double confidence, double freedom)
{
    int sign;
    double whole =
        sqrt(M_PI) / 2 * exp(lgamma_r(freedom / 2, &sign) - lgamma_r((freedom + 1) / 2, &sign));
    double angle = 0, step = 1;
    for (int i = 0; i < MOST_ITERATIONS && step > 1e-9 * angle; i++) {
        step = (confidence * whole - area_up_to(angle, freedom)) / pow(cos(angle), freedom - 1);
        angle += step;
    }
    return sqrt(freedom) * tan(angle);
}

static double square(double value)
{
    return value * value;
}

static double variance_of_mean(struct pms_summary runs)
{
    return square(runs.stddev) / (double)runs.count;
}

/* For a sum of two variances, each estimated from its runs. */
static double welch_freedom(double a, size_t a_runs, double b, size_t b_runs)
{
    double share = a + b > 0 ? a / (a + b) : 0.5;
    return 1 / (square(share) / (double)(a_runs - 1) + square(1 - share) / (double)(b_runs - 1));
}

/* The ratios r for which other - r * baseline is within t standard errors of 0. */
static struct pms_change fieller(struct pms_summary baseline, struct pms_summary other,
                                 double confidence)
{
    double a = baseline.mean, b = other.mean, ratio = b / a;
    double noise_a = variance_of_mean(baseline), noise_b = variance_of_mean(other);
    double freedom = welch_freedom(square(ratio) * noise_a, baseline.count, noise_b, other.count);
    double t_squared = square(pms_student_t(confidence, freedom));
    double g = t_squared * noise_a / square(a), h = t_squared * noise_b / square(a);
    double root = sqrt(g * square(ratio) + (1 - g) * h);
    struct pms_change bounds = {ratio - 1, -INFINITY, INFINITY};
    if (g < 1) {
        bounds.low = (ratio - root) / (1 - g) - 1;
        bounds.high = (ratio + root) / (1 - g) - 1;
    } else if (ratio > 0 && square(ratio) > h) {
        /* The baseline may be as small as 0, which leaves only a lower bound. */
        bounds.low = (square(ratio) - h) / (ratio + root) - 1;
    }
    return bounds;
}

/* From nothing, any real change is infinite. */
static struct pms_change change_from_zero(struct pms_summary baseline, struct pms_summary other,
                                          double confidence)
{
    double noise_a = variance_of_mean(baseline), noise_b = variance_of_mean(other);
    double freedom = welch_freedom(noise_a, baseline.count, noise_b, other.count);
    double margin = pms_student_t(confidence, freedom) * sqrt(noise_a + noise_b);
    double estimate = other.mean == 0 ? 0 : copysign(INFINITY, other.mean);
    if (margin == 0 || fabs(other.mean) > margin)
        return (struct pms_change){estimate, estimate, estimate};
    return (struct pms_change){estimate, -INFINITY, INFINITY};
}

struct pms_change pms_change_between(struct pms_summary baseline, struct pms_summary other,
                                     double confidence)
{
    if (baseline.count < 2 || other.count < 2) {
        double change = (other.mean - baseline.mean) / fabs(baseline.mean);
        return (struct pms_change){other.mean == baseline.mean ? 0 : change, NAN, NAN};
    }
    if (baseline.mean == 0)
        return change_from_zero(baseline, other, confidence);
    struct pms_change change = fieller(baseline, other, confidence);
    if (baseline.mean < 0)
        return (struct pms_change){-change.estimate, -change.high, -change.low};
    return change;
}
