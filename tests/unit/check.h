/* What every unit test includes. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "base/error.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)

#define assert_ok(call)                                                                            \
    do {                                                                                           \
        struct pms_error *unexpected_ = (call);                                                    \
        if (unexpected_)                                                                           \
            fail_msg("%s", pms_error_message(unexpected_));                                        \
    } while (0)

/* The call fails, with these words in its message. */
#define assert_fails(call, words)                                                                  \
    do {                                                                                           \
        struct pms_error *expected_ = (call);                                                      \
        assert_non_null(expected_);                                                                \
        if (!strstr(pms_error_message(expected_), (words)))                                        \
            fail_msg("\"%s\" lacks \"%s\"", pms_error_message(expected_), (words));                \
        pms_error_free(expected_);                                                                 \
    } while (0)

/* The same sequence for the same seed, for property tests. */
static inline uint64_t random_next(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    uint64_t mixed = (*seed ^ *seed >> 32) * 0x9e3779b97f4a7c15U;
    return mixed ^ mixed >> 29;
}

static inline uint64_t random_below(uint64_t *seed, uint64_t bound)
{
    return random_next(seed) % bound;
}

/* The root of a machine model: spr, adl, zen4, m1 or yitian. Valid until the next call. */
static inline const char *machine_model(const char *name)
{
    static char path[4096];
    assert_non_null(getenv("PMUSCOPE_MACHINES"));
    snprintf(path, sizeof(path), "%s/%s", getenv("PMUSCOPE_MACHINES"), name);
    return path;
}
