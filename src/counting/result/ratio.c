#include "counting/result/ratio.h"

#define MISS_RATE(metric, of)                                                                      \
    {                                                                                              \
        metric, "%", "of all " of, 100                                                             \
    }

const struct pms_usual_ratio pms_usual_ratios[] = {
    {"task-clock", NULL, {"cpus_utilized", "", "CPUs utilized", 1e-3}},
    {"cpu-clock", NULL, {"cpus_utilized", "", "CPUs utilized", 1e-3}},
    {"cycles", "task-clock", {"cycles_frequency", "GHz", "GHz", 1e-6}},
    {"cycles", "cpu-clock", {"cycles_frequency", "GHz", "GHz", 1e-6}},
    {"instructions", "cycles", {"insn_per_cycle", "", "insn per cycle", 1}},
    {"branch-misses", "branches", MISS_RATE("branch_miss_rate", "branches")},
    {"cache-misses", "cache-references", MISS_RATE("cache_miss_rate", "cache refs")},
    {"cache-misses", "instructions", {"cache_misses_per_kilo_insn", "", "per 1000 insn", 1e3}},
    {"stalled-cycles-frontend",
     "cycles",
     {"frontend_cycles_idle", "%", "frontend cycles idle", 100}},
    {"stalled-cycles-backend", "cycles", {"backend_cycles_idle", "%", "backend cycles idle", 100}},
    {"L1-dcache-load-misses", "L1-dcache-loads", MISS_RATE("l1d_miss_rate", "L1-dcache accesses")},
    {"L1-icache-load-misses", "L1-icache-loads", MISS_RATE("l1i_miss_rate", "L1-icache accesses")},
    {"LLC-load-misses", "LLC-loads", MISS_RATE("llc_load_miss_rate", "LL-cache accesses")},
    {"LLC-store-misses", "LLC-stores", MISS_RATE("llc_store_miss_rate", "LL-cache stores")},
    {"dTLB-load-misses", "dTLB-loads", MISS_RATE("dtlb_miss_rate", "dTLB cache accesses")},
    {"iTLB-load-misses", "iTLB-loads", MISS_RATE("itlb_miss_rate", "iTLB cache accesses")},
    {0},
};
