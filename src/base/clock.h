/* Monotonic time, in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define PMS_MILLISECOND UINT64_C(1000000)
#define PMS_SECOND UINT64_C(1000000000)

static inline uint64_t pms_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * PMS_SECOND + (uint64_t)now.tv_nsec;
}
