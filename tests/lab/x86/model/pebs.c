// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The records that a precise event leaves in the debug store: Skylake's, and the adaptive ones. */
#include "model.h"

#include <asm/intel_ds.h>

enum { LARGEST_RECORD = 4 + 4 + 18 + 32 + 3 * 32 };

struct record {
    u64 words[LARGEST_RECORD];
    size_t count;
};

#define APPEND(record, ...)                                                                        \
    append(record, (const u64[]){__VA_ARGS__}, sizeof((u64[]){__VA_ARGS__}) / sizeof(u64))

static void append(struct record *record, const u64 *words, size_t count)
{
    memcpy(record->words + record->count, words, count * sizeof(*words));
    record->count += count;
}

static int record_format(const struct core *core)
{
    return core->type->capabilities >> 8 & 0xf;
}

static void append_upper_registers(struct record *record, struct pt_regs *regs)
{
    APPEND(record, regs->r8, regs->r9, regs->r10, regs->r11, regs->r12, regs->r13, regs->r14,
           regs->r15);
}

static void fill_skylake(struct record *record, int index, struct pt_regs *regs,
                         const struct access *access)
{
    APPEND(record, regs->flags, regs->ip, regs->ax, regs->bx, regs->cx, regs->dx, regs->si,
           regs->di, regs->bp, regs->sp);
    append_upper_registers(record, regs);
    APPEND(record, BIT_ULL(index), access->address, access->source,
           access->is_store ? 0 : access->cache_latency, regs->ip, 0, rdtsc());
}

static void fill_adaptive(struct record *record, struct core *core, int index, struct pt_regs *regs,
                          const struct access *access)
{
    u64 groups = *plain_register(core, MSR_PEBS_DATA_CFG);
    u64 latency = (u64)access->cache_latency << 32 | access->instruction_latency;
    APPEND(record, groups, regs->ip, BIT_ULL(index), rdtsc());
    if (groups & PEBS_DATACFG_MEMINFO)
        APPEND(record, access->address, access->source, latency, 0);
    if (groups & PEBS_DATACFG_GP) {
        APPEND(record, regs->flags, regs->ip, regs->ax, regs->cx, regs->dx, regs->bx, regs->sp,
               regs->bp, regs->si, regs->di);
        append_upper_registers(record, regs);
    }
    if (groups & PEBS_DATACFG_XMMS)
        append(record, (const u64[32]){0}, 32);
    for (int i = 0; groups & PEBS_DATACFG_LBRS && i <= (groups >> PEBS_DATACFG_LBR_SHIFT & 31); i++)
        APPEND(record, *plain_register(core, MSR_ARCH_LBR_FROM_0 + i),
               *plain_register(core, MSR_ARCH_LBR_TO_0 + i),
               *plain_register(core, MSR_ARCH_LBR_INFO_0 + i));
    record->words[0] |= record->count * sizeof(u64) << 48;
}

static bool find_access(struct core *core, u64 key, struct pt_regs *regs, struct access *out)
{
    if (key != core->type->loads && key != core->type->stores)
        return true;
    if (!shows_accesses(regs))
        return false;
    if (key == core->type->loads)
        return next_load(core, regs, *plain_register(core, MSR_PEBS_LD_LAT_THRESHOLD), out);
    next_store(core, regs, out);
    return true;
}

static u64 reload_value(const struct core *core, const struct debug_store *store, int index)
{
    int first_fixed = record_format(core) < 5 ? MAX_PEBS_EVENTS_FMT4 : MAX_PEBS_EVENTS;
    return store->pebs_event_reset[index < FIRST_FIXED ? index : first_fixed + index - FIRST_FIXED];
}

enum overflow write_pebs_record(struct core *core, int index, struct pt_regs *regs)
{
    static DEFINE_PER_CPU(struct record, records);
    struct record *record = this_cpu_ptr(&records);
    struct debug_store *store = (struct debug_store *)*plain_register(core, MSR_IA32_DS_AREA);
    struct access access = {0};
    if (!find_access(core, core->counters[index].key, regs, &access))
        return NOT_HERE;

    record->count = 0;
    if (record_format(core) < 4)
        fill_skylake(record, index, regs, &access);
    else
        fill_adaptive(record, core, index, regs, &access);
    size_t size = record->count * sizeof(u64);
    if (!WARN_ON(store->pebs_index + size > store->pebs_absolute_maximum)) {
        memcpy((void *)store->pebs_index, record->words, size);
        store->pebs_index += size;
    }
    core->counters[index].value = reload_value(core, store, index) & COUNTER_MASK;
    if (store->pebs_index < store->pebs_interrupt_threshold)
        return RECORDED;
    core->overflowed |= GLOBAL_STATUS_BUFFER_OVF;
    return INTERRUPT;
}
