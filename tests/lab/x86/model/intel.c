// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Intel's counters and their controls: chapter 20 of the Software Developer's Manual, volume 3. */
#include "model.h"

/* The event and its masks, with edge, any, inv, cmask and eq. */
#define EVENT_BITS 0xff10ffa4ffffULL
#define METRICS_ENABLE BIT_ULL(48)
#define METRIC_COUNTERS GENMASK_ULL(FIRST_METRIC + 7, FIRST_METRIC)

/* Each fixed counter has the key of the event that the driver puts on it. */
static const u16 fixed_events[] = {0xc0, 0x3c, 0x300, 0x400, 0x73, 0x19c, 0x2c2};

static bool is_among(u32 mask, u32 index)
{
    return index < 32 && mask & BIT(index);
}

static struct counter *counter_at(struct core *core, u32 msr)
{
    if (is_among(core->type->general, msr - MSR_IA32_PERFCTR0))
        return &core->counters[msr - MSR_IA32_PERFCTR0];
    if (is_among(core->type->general, msr - MSR_IA32_PMC0))
        return &core->counters[msr - MSR_IA32_PMC0];
    if (is_among(core->type->fixed, msr - MSR_CORE_PERF_FIXED_CTR0))
        return &core->counters[FIRST_FIXED + msr - MSR_CORE_PERF_FIXED_CTR0];
    return NULL;
}

static bool has_metrics(const struct core *core)
{
    return core->type->capabilities & BIT(15);
}

/* Each byte is a share of the slots in 255ths. Level 1 is rounded so that it adds up. */
static u64 read_metrics(const struct core *core)
{
    u64 slots = core->counters[SLOTS].value, metrics = 0, before = 0;
    for (int i = 0; i < 8 && slots; i++) {
        u64 value = core->counters[FIRST_METRIC + i].value;
        before = i < 4 ? before : 0;
        u64 share = DIV_ROUND_CLOSEST(255 * (before + value), slots) -
                    DIV_ROUND_CLOSEST(255 * before, slots);
        metrics |= min(share, 255ULL) << 8 * i;
        before += value;
    }
    return metrics;
}

static void write_metrics(struct core *core, u64 metrics)
{
    for (int i = 0; i < 8; i++)
        core->counters[FIRST_METRIC + i].value =
            core->counters[SLOTS].value * (metrics >> 8 * i & 0xff) / 255;
}

/* Before adaptive PEBS, the upper bits turn on load latency. */
static u64 precise_counters(struct core *core)
{
    u64 enabled = *plain_register(core, MSR_IA32_PEBS_ENABLE);
    return core->type->capabilities & BIT(14) ? enabled : lower_32_bits(enabled);
}

static void control_general(struct core *core, int index)
{
    u64 control = *plain_register(core, MSR_P6_EVNTSEL0 + index);
    core->counters[index].in_user = control & ARCH_PERFMON_EVENTSEL_USR;
    core->counters[index].in_kernel = control & ARCH_PERFMON_EVENTSEL_OS;
    select_event(core, index, control & EVENT_BITS,
                 control & ARCH_PERFMON_EVENTSEL_ENABLE &&
                     control & (ARCH_PERFMON_EVENTSEL_USR | ARCH_PERFMON_EVENTSEL_OS),
                 control & ARCH_PERFMON_EVENTSEL_INT || precise_counters(core) & BIT(index));
}

/* Four bits a counter: kernel, user, any thread, interrupt. */
static void control_fixed(struct core *core)
{
    u64 controls = *plain_register(core, MSR_CORE_PERF_FIXED_CTR_CTRL);
    FOR_EACH_COUNTER (number, core->type->fixed) {
        u64 control = controls >> 4 * number, index = FIRST_FIXED + number;
        core->counters[index].in_kernel = control & 1;
        core->counters[index].in_user = control & 2;
        select_event(core, index,
                     fixed_events[number] | (control & 4 ? ARCH_PERFMON_EVENTSEL_ANY : 0),
                     control & 3, control & 8 || precise_counters(core) & BIT_ULL(index));
    }
    for (int i = 0; i < 8 && has_metrics(core); i++)
        select_event(core, FIRST_METRIC + i, 0x8000 + (i << 8), core->enabled & BIT_ULL(SLOTS),
                     false);
}

static u64 intel_read(struct core *core, u32 msr)
{
    const struct counter *counter = counter_at(core, msr);
    switch (msr) {
    case MSR_IA32_PERF_CAPABILITIES:
        return core->type->capabilities;
    case MSR_IA32_MISC_ENABLE:
        return MSR_IA32_MISC_ENABLE_EMON;
    case MSR_CORE_PERF_GLOBAL_STATUS:
        return core->overflowed;
    case MSR_PERF_METRICS:
        return read_metrics(core);
    default:
        return counter ? counter->value : *plain_register(core, msr);
    }
}

static void intel_write(struct core *core, u32 msr, u64 value)
{
    struct counter *counter = counter_at(core, msr);
    if (counter) {
        counter->value = value & COUNTER_MASK;
    } else if (is_among(core->type->general, msr - MSR_P6_EVNTSEL0)) {
        control_general(core, msr - MSR_P6_EVNTSEL0);
    } else if (msr == MSR_CORE_PERF_FIXED_CTR_CTRL) {
        control_fixed(core);
    } else if (msr == MSR_IA32_PEBS_ENABLE) {
        FOR_EACH_COUNTER (index, core->type->general)
            control_general(core, index);
        control_fixed(core);
    } else if (msr == MSR_CORE_PERF_GLOBAL_CTRL) {
        core->allowed = value | (value & METRICS_ENABLE ? METRIC_COUNTERS : 0);
    } else if (msr == MSR_CORE_PERF_GLOBAL_OVF_CTRL) {
        core->overflowed &= ~value;
    } else if (msr == MSR_PERF_METRICS) {
        write_metrics(core, value);
    }
}

static bool intel_rdpmc(struct core *core, u32 selector, u64 *value)
{
    u32 fixed = selector - INTEL_PMC_FIXED_RDPMC_BASE;
    if (selector == INTEL_PMC_FIXED_RDPMC_METRICS && has_metrics(core))
        *value = read_metrics(core);
    else if (is_among(core->type->fixed, fixed))
        *value = core->counters[FIRST_FIXED + fixed].value;
    else if (is_among(core->type->general, selector))
        *value = core->counters[selector].value;
    else
        return false;
    return true;
}

static enum overflow intel_overflow(struct core *core, int index, struct pt_regs *regs)
{
    if (precise_counters(core) & BIT_ULL(index))
        return write_pebs_record(core, index, regs);
    core->counters[index].value = 0;
    core->overflowed |= BIT_ULL(index);
    return INTERRUPT;
}

const struct vendor intel = {intel_read, intel_write, intel_rdpmc, intel_overflow};
