#include "plan/ratio.h"

#include "base/common.h"

const char *pms_ratio_divisor(const char *generic)
{
    static const char *const pairs[][2] = {
        {"instructions", "cycles"},
        {"stalled-cycles-frontend", "cycles"},
        {"stalled-cycles-backend", "cycles"},
        {"branch-misses", "branches"},
        {"cache-misses", "cache-references"},
        {"L1-dcache-load-misses", "L1-dcache-loads"},
        {"L1-icache-load-misses", "L1-icache-loads"},
        {"LLC-load-misses", "LLC-loads"},
        {"dTLB-load-misses", "dTLB-loads"},
        {"iTLB-load-misses", "iTLB-loads"},
    };
    for (size_t i = 0; i < PMS_LENGTH(pairs); i++)
        if (pms_equal(pairs[i][0], generic))
            return pairs[i][1];
    return NULL;
}
