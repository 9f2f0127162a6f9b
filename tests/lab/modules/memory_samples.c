// SPDX-License-Identifier: MIT OR GPL-2.0-only
#include "memory_samples.h"

#include <linux/debugfs.h>

/*
 * A timer cannot see which address an instruction touches. So a workload that wants samples keeps
 * this mark in r13 and the address in r12, as workloads/false_sharing.c does.
 */
#define WORKLOAD_MARK 0x6d656d6f7279ULL

#define BITS(field, value) PERF_MEM_S(field, value)
#define HIT(level)                                                                                 \
    (BITS(LVL, HIT) | BITS(LVLNUM, level) | BITS(TLB, HIT) | BITS(TLB, L1) | BITS(TLB, L2))
#define LOAD(level) (BITS(OP, LOAD) | HIT(level))
#define L1_LOAD (LOAD(L1) | BITS(LVL, L1) | BITS(SNOOP, NONE))
#define REMOTE_LOAD(level) (LOAD(level) | BITS(REMOTE, REMOTE) | BITS(BLK, NA))

struct outcome {
    const char *name;
    u32 cache_latency;
    u16 instruction_latency;
    u64 source;
    atomic_t emitted;
};

/* Successive samples of an event take these in turn. The words are those that the driver makes. */
static struct outcome loads[] = {
    {"blocked_data", 40, 52, L1_LOAD | BITS(BLK, DATA)},
    {"blocked_address", 35, 44, L1_LOAD | BITS(BLK, ADDR)},
    {"local_hitm", 110, 125, LOAD(L3) | BITS(LVL, L3) | BITS(SNOOP, HITM) | BITS(BLK, NA)},
    {"remote_hitm", 320, 340, REMOTE_LOAD(ANY_CACHE) | BITS(SNOOP, HITM)},
    {"local_dram", 210, 230, LOAD(RAM) | BITS(LVL, LOC_RAM) | BITS(SNOOP, HIT) | BITS(BLK, NA)},
    {"remote_dram", 400, 415, REMOTE_LOAD(RAM) | BITS(SNOOP, NONE)},
};

static struct outcome store = {
    "store", 12, 18, BITS(OP, STORE) | HIT(L1) | BITS(LVL, L1) | BITS(SNOOP, NONE) | BITS(BLK, NA)};

void publish_memory_samples(struct dentry *folder)
{
    struct dentry *emitted = debugfs_create_dir("emitted", folder);
    for (size_t i = 0; i < ARRAY_SIZE(loads); i++)
        debugfs_create_atomic_t(loads[i].name, 0600, emitted, &loads[i].emitted);
    debugfs_create_atomic_t(store.name, 0600, emitted, &store.emitted);
}

bool describe_memory_sample(struct counter *counter, struct pt_regs *regs,
                            struct perf_sample_data *sample)
{
    const struct perf_event_attr *attr = &counter->event->attr;
    if (counter->code != MEM_LOADS && counter->code != MEM_STORES)
        return true;
    /* Only a precise event records an address and a latency. */
    if (!attr->precise_ip || !user_mode(regs) || regs->r13 != WORKLOAD_MARK)
        return false;

    struct outcome *outcome = &store;
    if (counter->code == MEM_LOADS) {
        outcome = &loads[counter->samples++ % ARRAY_SIZE(loads)];
        u16 threshold = attr->config1;
        if (outcome->cache_latency <= threshold)
            return false;
    }

    sample->addr = regs->r12;
    sample->data_src.val = outcome->source;
    sample->weight.full = outcome->cache_latency;
    if (attr->sample_type & PERF_SAMPLE_WEIGHT_STRUCT)
        sample->weight.var2_w = outcome->instruction_latency;
    sample->sample_flags |= PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT_TYPE;
    atomic_inc(&outcome->emitted);
    return true;
}
