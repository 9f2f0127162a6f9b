// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The two CPU PMUs that Linux drives through arm_pmu.c: Arm's PMUv3, and Apple's. */
#include "core_pmu.h"
#include "models.h"

/* The driver overlooks disabled events, so a group that is too large can open. */
static bool is_validated(const struct perf_event *member,
                         const struct perf_event *joining __always_unused)
{
    return member->state > PERF_EVENT_STATE_OFF || member->attr.enable_on_exec;
}

/* Neoverse N2: a cycle counter and six others. */

enum { PMUV3_CYCLES = 0x11 };

static int configure_n2(struct counter *counter)
{
    static const struct generic_event generic[] = {
        {HARDWARE(CPU_CYCLES), PMUV3_CYCLES},
        {HARDWARE(INSTRUCTIONS), 0x08},
        {HARDWARE(BRANCH_INSTRUCTIONS), 0x21},
        {HARDWARE(BRANCH_MISSES), 0x10},
        {LLC_READ(ACCESS), 0x36},
        {LLC_READ(MISS), 0x37},
        {},
    };
    int error = find_code(counter, generic, GENMASK(15, 0));
    counter->allowed = GENMASK(6, 1) | (counter->code == PMUV3_CYCLES ? BIT(0) : 0);
    return error;
}

static const struct core_rules n2_rules = {
    .formats =
        (const struct sysfs_text[]){
            {"event", "config:0-15"},
            {"long", "config1:0"},
            {"rdpmc", "config1:1"},
            {},
        },
    .events =
        (const struct sysfs_text[]){
            {"inst_retired", "event=0x0008"},
            {"br_mis_pred", "event=0x0010"},
            {"cpu_cycles", "event=0x0011"},
            {"br_retired", "event=0x0021"},
            {"ll_cache_rd", "event=0x0036"},
            {"ll_cache_miss_rd", "event=0x0037"},
            {"op_retired", "event=0x003a"},
            {"op_spec", "event=0x003b"},
            {"stall_slot_backend", "event=0x003d"},
            {"stall_slot_frontend", "event=0x003e"},
            {"stall_slot", "event=0x003f"},
            {},
        },
    .caps = (const struct sysfs_text[]){{"slots", "0x00000005"}, {}},
    .configure = configure_n2,
    .is_validated = is_validated,
    .fits = fits_greedily,
};

int neoverse_n2_create(void)
{
    static struct core_pmu core = {.name = "armv8_pmuv3_0", .rules = &n2_rules};
    return core_pmu_register(&core);
}

/* Apple M1: counter 0 for cycles, 1 for instructions, and eight that take some events each. */

enum { M1_CYCLES = 0x02, M1_INSTRUCTIONS = 0x8c };

static u64 m1_affinity(u64 code)
{
    switch (code) {
    case M1_CYCLES:
        return BIT(0) | GENMASK(9, 2);
    case M1_INSTRUCTIONS:
        return BIT(1) | BIT(7);
    case 0x01:
    case 0x96 ... 0x97:
    case 0x9a ... 0x9b:
    case 0x9f:
        return BIT(7);
    case 0x8d ... 0x90:
    case 0x93 ... 0x95:
    case 0x98 ... 0x99:
    case 0x9c:
    case 0xbf ... 0xc1:
    case 0xc4 ... 0xc6:
    case 0xc8:
    case 0xca ... 0xcb:
        return GENMASK(7, 5);
    case 0xf5 ... 0xf7:
    case 0xfd:
        return BIT(2) | BIT(4) | BIT(6);
    case 0xf8:
        return GENMASK(7, 2);
    default:
        return GENMASK(9, 2);
    }
}

static int configure_m1(struct counter *counter)
{
    static const struct generic_event generic[] = {
        {HARDWARE(CPU_CYCLES), M1_CYCLES},
        {HARDWARE(INSTRUCTIONS), M1_INSTRUCTIONS},
        {},
    };
    int error = find_code(counter, generic, GENMASK(7, 0));
    if (error)
        return error;
    counter->allowed = m1_affinity(counter->code);
    return counter->event->attr.exclude_guest ? 0 : -EOPNOTSUPP;
}

static const struct core_rules m1_rules = {
    .formats = (const struct sysfs_text[]){{"event", "config:0-7"}, {}},
    .events =
        (const struct sysfs_text[]){
            {"cycles", "event=0x0002"},
            {"instructions", "event=0x008c"},
            {},
        },
    .configure = configure_m1,
    .is_validated = is_validated,
    .fits = fits_greedily,
};

int apple_m1_create(void)
{
    static struct core_pmu small = {"apple_icestorm_pmu", "0-1", &m1_rules};
    static struct core_pmu large = {"apple_firestorm_pmu", "2-3", &m1_rules};
    return core_pmu_register(&small) ?: core_pmu_register(&large);
}
