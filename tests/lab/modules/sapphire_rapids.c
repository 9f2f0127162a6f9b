// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The core PMU of Sapphire Rapids, with the rules of Linux's Intel driver and an NMI watchdog. */
#include <linux/sort.h>

#include "core_pmu.h"
#include "memory_samples.h"
#include "models.h"

enum {
    CYCLES = 0x003c,
    INSTRUCTIONS = 0x00c0,
    PRECISE_INSTRUCTIONS = 0x0100,
    REFERENCE_CYCLES = 0x0300,
    SLOTS = 0x0400,
    FIRST_METRIC = 0x8000,
    LAST_METRIC = 0x8700,
    MEM_LOADS_AUX = 0x8203,
};

enum { PDIST_LEVEL = 3, PDIST_MIN_PERIOD = 128 };

/* Event, umask, edge, invert and counter mask. */
#define RAW_BITS 0xff84ffffULL

/* Fixed counters have the lowest bits, so that an event takes its own where it can. */
#define FIXED(n) BIT_ULL(n)
#define GENERAL(first, last) GENMASK_ULL(4 + (last), 4 + (first))
#define METRIC(n) BIT_ULL(12 + (n))

static u16 event_and_umask(const struct counter *counter)
{
    return counter->code;
}

static bool is_metric(u16 code)
{
    return (code & 0xff) == 0 && code >= FIRST_METRIC && code <= LAST_METRIC;
}

static u64 general_counters(u16 code)
{
    u8 event = code;
    if (code == 0x04a4 || code == 0x08a4 || code == MEM_STORES || event == 0xce)
        return GENERAL(0, 0);
    if (event == 0x2e || event == 0x3c)
        return GENERAL(0, 7);
    if (event < 0x90 || (event >= 0xd0 && event <= 0xdf) || code == 0x01a3 || code == 0x02a3 ||
        code == 0x08a3)
        return GENERAL(0, 3);
    return GENERAL(0, 7);
}

/* An event with a counter mask or another flag cannot use a fixed counter. */
static u64 counting_counters(const struct counter *counter)
{
    switch (counter->code) {
    case INSTRUCTIONS:
        return FIXED(0) | GENERAL(0, 7);
    case PRECISE_INSTRUCTIONS:
        return FIXED(0);
    case CYCLES:
        return FIXED(1) | GENERAL(0, 7);
    case 0x013c:
        return FIXED(2) | GENERAL(0, 7);
    case REFERENCE_CYCLES:
        return FIXED(2);
    case SLOTS:
        return FIXED(3);
    default:
        break;
    }
    u16 code = event_and_umask(counter);
    return is_metric(code) ? METRIC((code - FIRST_METRIC) >> 8) : general_counters(code);
}

static u64 allowed_counters(const struct counter *counter)
{
    unsigned precise = counter->event->attr.precise_ip;
    u64 allowed = counting_counters(counter);
    if (precise && (counter->code == INSTRUCTIONS || event_and_umask(counter) == MEM_LOADS))
        allowed = GENERAL(1, 7);
    if (precise != PDIST_LEVEL)
        return allowed;
    bool counts_instructions =
        counter->code == INSTRUCTIONS || counter->code == PRECISE_INSTRUCTIONS;
    return counts_instructions ? FIXED(0) : allowed & GENERAL(0, 0);
}

static bool has_code(const struct perf_event *event, const struct pmu *pmu, u16 code)
{
    return event->pmu == pmu && event_and_umask(event->pmu_private) == code;
}

static int check_precision(const struct perf_event *event)
{
    const struct perf_event_attr *attr = &event->attr;
    if (attr->precise_ip && !attr->sample_period)
        return -EINVAL;
    if (attr->precise_ip == PDIST_LEVEL && !attr->freq && attr->sample_period < PDIST_MIN_PERIOD)
        return -EINVAL;
    return 0;
}

static int check_topdown(const struct counter *counter)
{
    struct perf_event *event = counter->event, *leader = event->group_leader;
    u16 code = event_and_umask(counter);
    if (code != SLOTS && !is_metric(code))
        return 0;
    if (counter->code != code || event->attr.config1 || event->attr.config2)
        return -EINVAL;
    if (code == SLOTS)
        return 0;
    bool samples = is_sampling_event(event) || is_sampling_event(leader);
    return has_code(leader, event->pmu, SLOTS) && !samples ? 0 : -EINVAL;
}

static int check_auxiliary_event(const struct counter *counter)
{
    struct perf_event *event = counter->event, *leader = event->group_leader, *sibling;
    if (event_and_umask(counter) != MEM_LOADS || !(event->attr.sample_type & PERF_SAMPLE_DATA_SRC))
        return 0;
    if (leader == event)
        return -ENODATA;
    if (has_code(leader, event->pmu, MEM_LOADS_AUX))
        return 0;
    for_each_sibling_event (sibling, leader) {
        if (has_code(sibling, event->pmu, MEM_LOADS_AUX))
            return 0;
    }
    return -ENODATA;
}

static int configure(struct counter *counter)
{
    static const struct generic_event generic[] = {
        {HARDWARE(CPU_CYCLES), CYCLES},
        {HARDWARE(INSTRUCTIONS), INSTRUCTIONS},
        {HARDWARE(CACHE_REFERENCES), 0x4f2e},
        {HARDWARE(CACHE_MISSES), 0x412e},
        {HARDWARE(BRANCH_INSTRUCTIONS), 0x00c4},
        {HARDWARE(BRANCH_MISSES), 0x00c5},
        {HARDWARE(REF_CPU_CYCLES), REFERENCE_CYCLES},
        {},
    };
    int error = find_code(counter, generic, RAW_BITS);
    if (error)
        return error;
    counter->allowed = allowed_counters(counter);
    error = check_precision(counter->event) ?: check_topdown(counter);
    return error ?: check_auxiliary_event(counter);
}

static bool is_validated(const struct perf_event *member, const struct perf_event *joining)
{
    return member == joining || member == joining->group_leader ||
           member->state > PERF_EVENT_STATE_OFF;
}

/* Events that use one of these keep their config1 in it, and share it only if they agree. */
static const struct extra_register {
    unsigned copies;
    u16 codes[3];
} extra_registers[] = {
    {2, {0x012a, 0x012b}},         /* offcore response */
    {1, {0x01c6, 0x40ad, 0x04c2}}, /* front end */
    {1, {MEM_LOADS}},              /* load latency */
};

static bool uses_register(const struct counter *counter, const struct extra_register *extra)
{
    for (size_t i = 0; i < ARRAY_SIZE(extra->codes) && extra->codes[i]; i++) {
        if (extra->codes[i] == event_and_umask(counter))
            return true;
    }
    return false;
}

static unsigned distinct_values(const struct counter_set *set, const struct extra_register *extra)
{
    u64 values[CORE_MAX_COUNTERS];
    unsigned count = 0;
    for (unsigned i = 0; i < set->count; i++) {
        if (!uses_register(set->members[i], extra))
            continue;
        values[count] = set->members[i]->event->attr.config1;
        unsigned first = 0;
        while (values[first] != values[count])
            first++;
        count += first == count;
    }
    return count;
}

static int compare_freedom(const void *first, const void *second)
{
    const struct counter *const *a = first, *const *b = second;
    return (int)hweight64((*a)->allowed) - (int)hweight64((*b)->allowed);
}

/* The driver places the most constrained events first. */
static bool fits(const struct counter_set *set)
{
    for (size_t i = 0; i < ARRAY_SIZE(extra_registers); i++) {
        if (distinct_values(set, &extra_registers[i]) > extra_registers[i].copies)
            return false;
    }
    struct counter_set sorted = *set;
    sort(sorted.members, sorted.count, sizeof(sorted.members[0]), compare_freedom, NULL);
    return fits_greedily(&sorted);
}

static const struct sysfs_text formats[] = {
    {"event", "config:0-7"},
    {"umask", "config:8-15"},
    {"edge", "config:18"},
    {"pc", "config:19"},
    {"inv", "config:23"},
    {"cmask", "config:24-31"},
    {"offcore_rsp", "config1:0-63"},
    {"ldlat", "config1:0-15"},
    {"frontend", "config1:0-23"},
    {},
};

static const struct sysfs_text events[] = {
    {"cpu-cycles", "event=0x3c"},
    {"instructions", "event=0xc0"},
    {"ref-cycles", "event=0x00,umask=0x03"},
    {"branch-instructions", "event=0xc4"},
    {"branch-misses", "event=0xc5"},
    {"cache-references", "event=0x2e,umask=0x4f"},
    {"cache-misses", "event=0x2e,umask=0x41"},
    {"mem-loads", "event=0xcd,umask=0x1,ldlat=3"},
    {"mem-loads-aux", "event=0x03,umask=0x82"},
    {"mem-stores", "event=0xcd,umask=0x2"},
    {"slots", "event=0x00,umask=0x4"},
    {"topdown-retiring", "event=0x00,umask=0x80"},
    {"topdown-bad-spec", "event=0x00,umask=0x81"},
    {"topdown-fe-bound", "event=0x00,umask=0x82"},
    {"topdown-be-bound", "event=0x00,umask=0x83"},
    {"topdown-heavy-ops", "event=0x00,umask=0x84"},
    {"topdown-br-mispredict", "event=0x00,umask=0x85"},
    {"topdown-fetch-lat", "event=0x00,umask=0x86"},
    {"topdown-mem-bound", "event=0x00,umask=0x87"},
    {},
};

static const struct sysfs_text caps[] = {{"max_precise", "3"}, {"pmu_name", "sapphire_rapids"}, {}};

static const struct core_rules rules = {
    .formats = formats,
    .events = events,
    .caps = caps,
    .is_only_pmu = true,
    .configure = configure,
    .is_validated = is_validated,
    .fits = fits,
    .describe_sample = describe_memory_sample,
};

static int start_watchdog(void)
{
    struct perf_event_attr attr = {
        .size = sizeof(attr),
        .type = PERF_TYPE_HARDWARE,
        .config = PERF_COUNT_HW_CPU_CYCLES,
        .pinned = 1,
    };
    int cpu;
    for_each_online_cpu (cpu) {
        struct perf_event *event = perf_event_create_kernel_counter(&attr, cpu, NULL, NULL, NULL);
        if (IS_ERR(event))
            return PTR_ERR(event);
    }
    return 0;
}

int sapphire_rapids_create(void)
{
    static struct core_pmu core = {.name = "cpu", .rules = &rules};
    int error = core_pmu_register(&core);
    if (error)
        return error;
    publish_memory_samples(core.traffic.folder);
    return start_watchdog();
}
