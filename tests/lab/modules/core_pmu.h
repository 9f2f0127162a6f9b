/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * A simulated CPU PMU. An event counts its programmed rate times the time that it holds a counter,
 * by perf's own clock, so a correct estimate is exact however the host schedules the guest. What
 * may hold a counter, and when, is up to the rules of the driver being imitated.
 */
#pragma once

#include <linux/perf_event.h>

#include "traffic.h"

enum { CORE_MAX_COUNTERS = 32 };

/* The state of one open event. */
struct counter {
    struct perf_event *event;
    u64 code;    /* the raw event, which is also its key in the traffic */
    u64 allowed; /* the hardware counters that can count it, a bit each */
    u64 rate;
    u64 running_ns, updated_at;

    struct hrtimer overflow;
    u64 interval_ns, remaining_ns;
    unsigned samples;
};

struct counter_set {
    unsigned count;
    struct counter *members[CORE_MAX_COUNTERS];
};

struct sysfs_text {
    const char *name, *text;
};

struct core_rules {
    /* Each list ends with an empty entry. */
    const struct sysfs_text *formats, *events, *caps;
    /* An x86 PMU: has the raw type and no `cpus` file. */
    bool is_only_pmu;

    /* Sets the code and the allowed counters, or refuses the event with the driver's error. */
    int (*configure)(struct counter *counter);
    /* Whether the driver counts this member when it checks that a joining event fits a group. */
    bool (*is_validated)(const struct perf_event *member, const struct perf_event *joining);
    /* Whether these events, in the order of their arrival, can all hold a counter at once. */
    bool (*fits)(const struct counter_set *set);
    /* Optional: adds what the hardware records on overflow, or returns false for no sample. */
    bool (*describe_sample)(struct counter *counter, struct pt_regs *regs,
                            struct perf_sample_data *sample);
};

struct core_pmu {
    const char *name;
    const char *cpu_list; /* NULL for every CPU */
    const struct core_rules *rules;

    struct pmu pmu;
    struct cpumask cpus;
    struct traffic traffic;
    struct counter_set __percpu *scheduled;
    struct attribute_group folders[3];
    const struct attribute_group *groups[5];
};

int core_pmu_register(struct core_pmu *core);

/* Gives each member in turn its lowest free allowed counter, and never goes back. */
bool fits_greedily(const struct counter_set *set);

/* A generic event as a PMU's table lists it. Each list ends with an empty entry. */
struct generic_event {
    u32 type;
    u64 config, code;
};

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define LLC_READ(result)                                                                           \
    PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_LL | PERF_COUNT_HW_CACHE_RESULT_##result << 16

/* Sets the code of a generic event from the table, or of a raw one from the bits of its config. */
int find_code(struct counter *counter, const struct generic_event *generic, u64 raw_bits);
