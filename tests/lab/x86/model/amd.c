// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Zen 4's core counters, and IBS's sampling of operations. Fetches are never sampled. */
#include "model.h"

/* The event and its mask, with edge, inv and cmask. */
#define EVENT_BITS 0xfff84ffffULL
#define CURRENT_COUNT GENMASK_ULL(58, 32)

enum { CYCLES = 0x76, RETIRED_OPERATIONS = 0xc1 };

/* IbsOpData3 */
#define LOAD BIT(0)
#define STORE BIT(1)
#define ADDRESS_IS_VALID BIT(17)

/* Controls and counters alternate. */
static int index_at(const struct core *core, u32 msr, u32 first)
{
    u32 offset = msr - first;
    return offset % 2 == 0 && offset / 2 < hweight32(core->type->general) ? offset / 2 : -1;
}

static u64 ibs_period(u64 control)
{
    return (control & IBS_OP_MAX_CNT) << 4 | (control & IBS_OP_MAX_CNT_EXT_MASK);
}

static void control_ibs(struct core *core, u64 control)
{
    struct counter *counter = &core->counters[IBS_OP];
    u64 period = ibs_period(control), done = min(period - 1, (control & CURRENT_COUNT) >> 32);
    counter->in_user = counter->in_kernel = true;
    counter->value = (done - period) & COUNTER_MASK;
    select_event(core, IBS_OP, control & IBS_OP_CNT_CTL ? RETIRED_OPERATIONS : CYCLES,
                 period && control & IBS_OP_ENABLE && !(control & IBS_OP_VAL), true);
}

static u64 read_ibs_control(struct core *core)
{
    u64 control = *plain_register(core, MSR_AMD64_IBSOPCTL);
    if (!(core->enabled & BIT_ULL(IBS_OP)))
        return control;
    u64 done = (core->counters[IBS_OP].value + ibs_period(control)) & COUNTER_MASK;
    return (control & ~CURRENT_COUNT) | done << 32;
}

/* Where the workload shows its accesses, operations are three loads, a store and one of neither. */
static void sample_operation(struct core *core, struct pt_regs *regs)
{
    static DEFINE_PER_CPU(unsigned, operations);
    unsigned turn = shows_accesses(regs) ? this_cpu_inc_return(operations) % 5 : 0;
    struct access access = {0};
    if (turn == 1)
        next_store(core, regs, &access);
    else if (turn)
        next_load(core, regs, 0, &access);

    u64 kind = turn ? (access.is_store ? STORE : LOAD) | ADDRESS_IS_VALID : 0;
    *plain_register(core, MSR_AMD64_IBSOPRIP) = regs->ip;
    *plain_register(core, MSR_AMD64_IBSOPDATA) = (u64)access.instruction_latency << 16;
    *plain_register(core, MSR_AMD64_IBSOPDATA2) = upper_32_bits(access.source);
    *plain_register(core, MSR_AMD64_IBSOPDATA3) =
        (u64)access.cache_latency << 32 | lower_32_bits(access.source) | kind;
    *plain_register(core, MSR_AMD64_IBSDCLINAD) = access.address;
    *plain_register(core, MSR_AMD64_IBSOPCTL) |= IBS_OP_VAL;
    core->enabled &= ~BIT_ULL(IBS_OP);
}

static u64 amd_read(struct core *core, u32 msr)
{
    int index = index_at(core, msr, MSR_F15H_PERF_CTR);
    switch (msr) {
    case MSR_AMD64_IBSCTL:
        return IBSCTL_LVT_OFFSET_VALID;
    case MSR_AMD64_IBSOPCTL:
        return read_ibs_control(core);
    case MSR_AMD64_PERF_CNTR_GLOBAL_STATUS:
        return core->overflowed;
    default:
        return index >= 0 ? core->counters[index].value : *plain_register(core, msr);
    }
}

static void amd_write(struct core *core, u32 msr, u64 value)
{
    int counted = index_at(core, msr, MSR_F15H_PERF_CTR);
    int controlled = index_at(core, msr, MSR_F15H_PERF_CTL);
    if (counted >= 0) {
        core->counters[counted].value = value & COUNTER_MASK;
    } else if (controlled >= 0) {
        core->counters[controlled].in_user = value & ARCH_PERFMON_EVENTSEL_USR;
        core->counters[controlled].in_kernel = value & ARCH_PERFMON_EVENTSEL_OS;
        select_event(core, controlled, value & EVENT_BITS,
                     value & ARCH_PERFMON_EVENTSEL_ENABLE &&
                         value & (ARCH_PERFMON_EVENTSEL_USR | ARCH_PERFMON_EVENTSEL_OS),
                     value & ARCH_PERFMON_EVENTSEL_INT);
    } else if (msr == MSR_AMD64_PERF_CNTR_GLOBAL_CTL) {
        core->allowed = value | BIT_ULL(IBS_OP);
    } else if (msr == MSR_AMD64_PERF_CNTR_GLOBAL_STATUS_CLR) {
        core->overflowed &= ~value;
    } else if (msr == MSR_AMD64_IBSOPCTL) {
        control_ibs(core, value);
    }
}

static bool amd_rdpmc(struct core *core, u32 selector, u64 *value)
{
    if (selector >= hweight32(core->type->general))
        return false;
    *value = core->counters[selector].value;
    return true;
}

static enum overflow amd_overflow(struct core *core, int index, struct pt_regs *regs)
{
    core->counters[index].value = 0;
    if (index == IBS_OP)
        sample_operation(core, regs);
    else
        core->overflowed |= BIT_ULL(index);
    return INTERRUPT;
}

const struct vendor amd = {amd_read, amd_write, amd_rdpmc, amd_overflow};
