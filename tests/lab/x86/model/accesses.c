// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * The loads and stores that PEBS and IBS sample. Successive loads take the outcomes below in turn,
 * and /sys/kernel/debug/emitted keeps a tally of each, for a scenario to hold a report against.
 */
#include "model.h"

#include <linux/debugfs.h>

/*
 * A timer cannot see which address an instruction touches. So a workload that wants samples keeps
 * this mark in r13 and the address in r12, as workloads/false_sharing.c does.
 */
#define WORKLOAD_MARK 0x6d656d6f7279ULL

/* IbsOpData2, above the bits of IbsOpData3 that say that the first two caches missed. */
#define IBS(source) ((u64)(source) << 32 | BIT(7) | BIT(20))
#define IBS_L1_HIT BIT(4) /* a harmless bit: 0 means that a core has no such outcome */
#define OTHER_NODE BIT(4)

struct outcome {
    const char *name;
    u16 cache_latency, instruction_latency;
    u64 sources[SOURCE_FORMATS]; /* Skylake, Golden Cove, Lion Cove, Skymont, Zen 4 */
    atomic_t emitted;
};

static struct outcome loads[] = {
    {"l1_hit", 33, 38, {0x1, 0, 0, 0x1, IBS_L1_HIT}},
    {"blocked_data", 40, 52, {0, 0x1 | BIT(6), 0x1 | BIT(12), 0x1 | BIT(7)}},
    {"blocked_address", 35, 44, {0, 0x1 | BIT(7), 0x1 | BIT(13)}},
    {"local_hitm", 110, 125, {0x7, 0x7, 0xd, 0x8, IBS(1)}},
    {"other_complex_hitm", 180, 195, {[ZEN4_SOURCES] = IBS(2)}},
    {"remote_hitm", 320, 340, {0xd, 0xd, 0, 0, IBS(5 | OTHER_NODE)}},
    {"local_dram", 210, 230, {0xa, 0xa, 0x11, 0xa, IBS(3)}},
    {"remote_dram", 400, 415, {0xb, 0xb, 0, 0, IBS(3 | OTHER_NODE)}},
};

static struct outcome store = {"store", 12, 18, {0x1, 0x1, 0x1, 0x1, IBS_L1_HIT}};

void publish_accesses(void)
{
    struct dentry *emitted = debugfs_create_dir("emitted", NULL);
    for (size_t i = 0; i < ARRAY_SIZE(loads); i++)
        debugfs_create_atomic_t(loads[i].name, 0600, emitted, &loads[i].emitted);
    debugfs_create_atomic_t(store.name, 0600, emitted, &store.emitted);
}

bool shows_accesses(struct pt_regs *regs)
{
    return user_mode(regs) && regs->r13 == WORKLOAD_MARK;
}

static void emit(const struct core *core, struct pt_regs *regs, struct outcome *outcome,
                 struct access *out)
{
    *out = (struct access){outcome == &store, regs->r12, outcome->sources[core->type->sources],
                           outcome->cache_latency, outcome->instruction_latency};
    atomic_inc(&outcome->emitted);
}

bool next_load(struct core *core, struct pt_regs *regs, u16 threshold, struct access *out)
{
    for (size_t tried = 0; tried < ARRAY_SIZE(loads); tried++) {
        struct outcome *outcome = &loads[core->accesses++ % ARRAY_SIZE(loads)];
        if (outcome->sources[core->type->sources] && outcome->cache_latency > threshold) {
            emit(core, regs, outcome, out);
            return true;
        }
    }
    return false;
}

void next_store(struct core *core, struct pt_regs *regs, struct access *out)
{
    emit(core, regs, &store, out);
}
