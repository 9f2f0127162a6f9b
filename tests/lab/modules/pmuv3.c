// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The registers of Arm's PMUv3. */
#include <asm/sysreg.h>
#include <linux/bitfield.h>
#include <linux/percpu.h>

#include "arm_cores.h"
#include "counter_bank.h"
#include "models.h"
#include "system_registers.h"
#include "user_reads.h"

#define CONTROL_ENABLE BIT(0)
#define CONTROL_RESET_EVENTS BIT(1)
#define CONTROL_RESET_CYCLES BIT(2)
#define CONTROL_LONG_CYCLES BIT(6)
#define CONTROL_LONG_EVENTS BIT(7)
#define CONTROL_COUNTERS GENMASK(15, 11)
#define TYPE_EVENT GENMASK(15, 0)
#define TYPE_NOT_IN_USER BIT(30)
#define TYPE_NOT_IN_KERNEL BIT(31)
#define USER_READS_CYCLES BIT(2)
#define USER_READS_EVENTS BIT(3)
#define FEATURES_PMU_VERSION GENMASK(11, 8)

enum { CYCLE_COUNTER = 31, EVENT_CYCLES = 0x11, EVENT_CHAIN = 0x1e };
enum { VERSION_3_1 = 4, VERSION_3_4 = 5, VERSION_3_5 = 6 };

struct pmuv3 {
    struct counter_bank bank;
    u64 control, user_access;
    unsigned long enabled, chained;
};

static DEFINE_PER_CPU(struct pmuv3, pmuv3s);

/* Which counter a register belongs to, in a series that starts at `first`; or -1. */
static int counter_of(u32 number, u32 first, u32 of_cycle_counter)
{
    if (number == of_cycle_counter)
        return CYCLE_COUNTER;
    u32 index = (number - first) >> Op2_shift;
    return index < this_core_type()->counters ? (int)index : -1;
}

static int value_register(u32 number)
{
    return counter_of(number, SYS_PMEVCNTRn_EL0(0), SYS_PMCCNTR_EL0);
}

static struct pmuv3 *advanced(void)
{
    struct pmuv3 *pmu = this_cpu_ptr(&pmuv3s);
    struct event_counter *counters = pmu->bank.counters;
    unsigned long chained = pmu->chained & pmu->enabled, i;
    counter_bank_advance(&pmu->bank);
    for_each_set_bit(i, &chained, CYCLE_COUNTER)
    {
        counters[i].value += counters[i - 1].wraps;
        counters[i - 1].wraps = 0;
    }
    return pmu;
}

static u64 read_counter(int index)
{
    unsigned bits = index == CYCLE_COUNTER ? 64 : this_core_type()->counter_bits;
    return advanced()->bank.counters[index].value & GENMASK_ULL(bits - 1, 0);
}

static unsigned version(const struct core_type *type)
{
    if (type->counter_bits == 64)
        return VERSION_3_5;
    return type->slots ? VERSION_3_4 : VERSION_3_1;
}

static bool read_register(u32 number, u64 *value)
{
    const struct core_type *type = this_core_type();
    switch (number) {
    case SYS_ID_AA64DFR0_EL1:
        *value = FIELD_PREP(FEATURES_PMU_VERSION, version(type));
        return true;
    case SYS_ID_AA64DFR1_EL1:
        *value = 0;
        return true;
    case SYS_PMMIR_EL1:
        *value = type->slots;
        return true;
    case SYS_PMCEID0_EL0:
    case SYS_PMCEID1_EL0:
        *value = type->common_events[number == SYS_PMCEID1_EL0];
        return true;
    case SYS_PMCR_EL0:
        *value = this_cpu_ptr(&pmuv3s)->control | FIELD_PREP(CONTROL_COUNTERS, type->counters);
        return true;
    case SYS_PMOVSCLR_EL0:
        *value = advanced()->bank.overflowed;
        return true;
    default:
        if (value_register(number) < 0)
            return false;
        *value = read_counter(value_register(number));
        return true;
    }
}

static void write_control(struct pmuv3 *pmu, u64 value)
{
    u64 changed = pmu->control ^ value;
    pmu->control = value & (CONTROL_ENABLE | CONTROL_LONG_CYCLES | CONTROL_LONG_EVENTS);
    for (int i = 0; (changed & ~CONTROL_ENABLE) && i < BANK_COUNTERS; i++) {
        struct event_counter *counter = &pmu->bank.counters[i];
        bool cycles = i == CYCLE_COUNTER;
        if (value & (cycles ? CONTROL_RESET_CYCLES : CONTROL_RESET_EVENTS))
            counter->value = 0;
        counter->limit =
            value & (cycles ? CONTROL_LONG_CYCLES : CONTROL_LONG_EVENTS) ? U64_MAX : U32_MAX;
    }
}

static void write_type(struct pmuv3 *pmu, int index, u64 type)
{
    struct event_counter *counter = &pmu->bank.counters[index];
    u64 event = index == CYCLE_COUNTER ? EVENT_CYCLES : FIELD_GET(TYPE_EVENT, type);
    counter->rate = traffic_rate(&this_core_type()->traffic, event, 0);
    counter->in_user = !(type & TYPE_NOT_IN_USER);
    counter->in_kernel = !(type & TYPE_NOT_IN_KERNEL);
    counter->wraps = 0;
    __assign_bit(index, &pmu->chained, event == EVENT_CHAIN && index % 2);
}

static bool write_counter_register(struct pmuv3 *pmu, u32 number, u64 value)
{
    int counted = value_register(number);
    int typed = counter_of(number, SYS_PMEVTYPERn_EL0(0), SYS_PMCCFILTR_EL0);
    if (counted >= 0)
        pmu->bank.counters[counted].value = value;
    else if (typed >= 0)
        write_type(pmu, typed, value);
    return counted >= 0 || typed >= 0;
}

static bool write_register(u32 number, u64 value)
{
    struct pmuv3 *pmu = advanced();
    switch (number) {
    case SYS_PMCR_EL0:
        write_control(pmu, value);
        break;
    case SYS_PMCNTENSET_EL0:
        pmu->enabled |= (u32)value;
        break;
    case SYS_PMCNTENCLR_EL0:
        pmu->enabled &= ~value;
        break;
    case SYS_PMINTENSET_EL1:
        pmu->bank.interrupting |= (u32)value;
        break;
    case SYS_PMINTENCLR_EL1:
        pmu->bank.interrupting &= ~value;
        break;
    case SYS_PMOVSCLR_EL0:
        pmu->bank.overflowed &= ~value;
        break;
    case SYS_PMUSERENR_EL0:
        pmu->user_access = value;
        break;
    default:
        if (!write_counter_register(pmu, number, value))
            return false;
    }
    pmu->bank.running = pmu->control & CONTROL_ENABLE ? pmu->enabled : 0;
    counter_bank_schedule(&pmu->bank);
    return true;
}

static bool user_may_read(u32 number)
{
    int index = value_register(number);
    u64 permission = index == CYCLE_COUNTER ? USER_READS_CYCLES : USER_READS_EVENTS;
    return index >= 0 && (this_cpu_ptr(&pmuv3s)->user_access & permission);
}

int pmuv3_create(void)
{
    static struct register_model model = {read_register, write_register};
    unsigned cpu;
    for_each_possible_cpu(cpu)
        counter_bank_init(&per_cpu_ptr(&pmuv3s, cpu)->bank, arm_cores_interrupt);
    system_registers_add(&model);
    return user_reads_emulate(user_may_read);
}
