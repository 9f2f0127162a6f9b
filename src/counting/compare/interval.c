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

/* Of the two means. */
struct noise {
    double baseline, other, shared, freedom;
};

/* The ratios r for which other - r * baseline is within t standard errors of 0. */
static struct pms_change fieller(double a, double b, struct noise noise, double t)
{
    double ratio = b / a, scale = square(t / a);
    double left_over = noise.other - 2 * ratio * noise.shared + square(ratio) * noise.baseline;
    /* A step from the ratio is inside while (1 - g) * step^2 + 2 * k * step <= q. */
    double g = scale * noise.baseline, k = scale * (noise.shared - ratio * noise.baseline);
    double q = scale * fmax(left_over, 0), root = sqrt(square(k) + (1 - g) * q);
    struct pms_change bounds = {ratio - 1, -INFINITY, INFINITY, sqrt(q) / t};
    if (g < 1) {
        bounds.low = bounds.estimate - (root + k) / (1 - g);
        bounds.high = bounds.estimate + (root - k) / (1 - g);
    } else if (k < 0 && ratio > q / (root - k)) {
        /* The baseline may be as small as 0, which leaves only a lower bound. */
        bounds.low = bounds.estimate - q / (root - k);
    }
    return bounds;
}

/* From nothing, any real change is infinite. */
static struct pms_change change_from_zero(double other, struct noise noise, double t)
{
    double margin = t * sqrt(fmax(noise.baseline + noise.other - 2 * noise.shared, 0));
    double estimate = other == 0 ? 0 : copysign(INFINITY, other);
    if (margin == 0 || fabs(other) > margin)
        return (struct pms_change){estimate, estimate, estimate};
    return (struct pms_change){estimate, -INFINITY, INFINITY, NAN};
}

static struct pms_change change_of_means(double a, double b, struct noise noise, double confidence)
{
    double t = pms_student_t(confidence, noise.freedom);
    if (a == 0)
        return change_from_zero(b, noise, t);
    struct pms_change change = fieller(a, b, noise, t);
    if (a < 0)
        return (struct pms_change){-change.estimate, -change.high, -change.low, change.error};
    return change;
}

struct pms_change pms_change_between(struct pms_summary baseline, struct pms_summary other,
                                     double confidence)
{
    if (baseline.count < 2 || other.count < 2) {
        double change = (other.mean - baseline.mean) / fabs(baseline.mean);
        return (struct pms_change){other.mean == baseline.mean ? 0 : change, NAN, NAN, NAN};
    }
    struct noise noise = {variance_of_mean(baseline), variance_of_mean(other)};
    double weight = baseline.mean == 0 ? 1 : square(other.mean / baseline.mean);
    noise.freedom =
        welch_freedom(weight * noise.baseline, baseline.count, noise.other, other.count);
    return change_of_means(baseline.mean, other.mean, noise, confidence);
}

struct pms_change pms_change_in_pairs(struct pms_runs baseline, struct pms_runs other,
                                      double confidence)
{
    struct pms_summary a = pms_runs_summarise(baseline), b = pms_runs_summarise(other);
    if (a.count < 2)
        return pms_change_between(a, b, confidence);
    struct noise noise = {variance_of_mean(a), variance_of_mean(b), 0, (double)a.count - 1};
    for (size_t i = 0; i < a.count; i++)
        noise.shared += (baseline.values[i] - a.mean) * (other.values[i] - b.mean);
    noise.shared /= noise.freedom * (double)a.count;
    return change_of_means(a.mean, b.mean, noise, confidence);
}
