/* Seeded noise for simulated runs. */
#pragma once

#include "check.h"

#include <math.h>

static inline double uniform(uint64_t *seed)
{
    return ((double)(random_next(seed) >> 11) + 0.5) / (double)(UINT64_C(1) << 53);
}

/* Each kind of noise has mean 0 and standard deviation 1. */
static inline double normal(uint64_t *seed)
{
    double radius = sqrt(-2 * log(uniform(seed)));
    return radius * cos(2 * M_PI * uniform(seed));
}

static inline double skewed(uint64_t *seed)
{
    return -log(uniform(seed)) - 1;
}

/* One run in ten is disturbed. */
static inline double spiky(uint64_t *seed)
{
    double spike = uniform(seed) < 0.1 ? 5 : 0;
    return (normal(seed) + spike - 0.5) / sqrt(3.25);
}
