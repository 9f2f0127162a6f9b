/* What a recording says about itself. What it does not say is NULL, 0 or empty. */
#pragma once

#include "base/cpuset.h"
#include "base/text.h"
#include "base/vector.h"
#include "sampling/perfdata/layout.h"
#include "sampling/perfdata/trace_clock.h"

struct pms_recorded_event {
    struct perf_event_attr attr; /* fields newer than ours are left out */
    const char *name;            /* never NULL */
    size_t leader;               /* the index of its group's leader; its own outside a group */
    const char *group_name;
};

/*
 * Whether the recorder made the user call chains from copies of the stack, which it did not keep.
 * The attribute still has their size. Each caller is then an address inside its call instruction.
 */
static inline bool pms_event_was_unwound(const struct perf_event_attr *attr)
{
    return attr->sample_stack_user && !(attr->sample_type & PERF_SAMPLE_STACK_USER);
}

static inline bool pms_event_is_clock(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

struct pms_recorded_build_id {
    const char *path;
    unsigned char id[20];
    size_t size;
    bool kernel;
};

/* The most that Linux can be configured for. */
#define PMS_MAX_NODES 1024

struct pms_recorded_node {
    unsigned number;
    uint64_t total_kib, free_kib;
    struct pms_cpuset cpus;
};

struct pms_recorded_pmu {
    const char *name;
    uint32_t type;
};

struct pms_perfdata_header {
    PMS_VECTOR(struct pms_recorded_event) events;
    const char *hostname, *os_release, *recorder_version, *arch, *cpu_description, *cpuid;
    unsigned cpus_online, cpus_available;
    uint64_t memory_kib;
    uint64_t first_time, last_time;
    uint64_t early_samples; /* of brief threads, which the ordinary clock has missed */
    struct pms_strings command_line;
    struct pms_strings socket_cpus, core_cpus; /* a CPU list for each socket, and for each core */
    PMS_VECTOR(struct pms_recorded_node) nodes;
    PMS_VECTOR(struct pms_recorded_pmu) pmus;
    PMS_VECTOR(struct pms_recorded_build_id) build_ids;
    const void *tracing_data; /* tracepoint formats, from the magic "\027\010\104tracing" on */
    size_t tracing_size;
    const void *spe_info; /* the words that describe its Arm SPE data */
    size_t spe_info_size;
    struct pms_trace_clock trace_clock;
    int64_t modified;          /* when the file was last written, in seconds since 1970 */
    struct pms_text jit_files; /* the maps and dumps that the recorder kept */
    struct pms_text digest;    /* of an archive: what stands in for the binaries */
    bool pipe, compressed, archived;
};
