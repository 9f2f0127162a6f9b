// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The PMU registers of Apple's M1 and M2. A counter interrupts while its top bit is set. */
#include <asm/apple_m1_pmu.h>
#include <linux/bitfield.h>
#include <linux/percpu.h>

#include "arm_cores.h"
#include "counter_bank.h"
#include "models.h"
#include "system_registers.h"

enum { FIXED_COUNTERS = 2, COUNTERS = 10, EVENTS_IN_A_REGISTER = 4 };
enum setting { CONTROL, LEVELS, LOW_EVENTS, HIGH_EVENTS, SETTINGS };

static const u8 fixed_events[FIXED_COUNTERS] = {0x02, 0x8c};
static const u32 setting_registers[SETTINGS] = {SYS_IMP_APL_PMCR0_EL1, SYS_IMP_APL_PMCR1_EL1,
                                                SYS_IMP_APL_PMESR0_EL1, SYS_IMP_APL_PMESR1_EL1};
static const u32 counter_registers[COUNTERS] = {
    SYS_IMP_APL_PMC0_EL1, SYS_IMP_APL_PMC1_EL1, SYS_IMP_APL_PMC2_EL1, SYS_IMP_APL_PMC3_EL1,
    SYS_IMP_APL_PMC4_EL1, SYS_IMP_APL_PMC5_EL1, SYS_IMP_APL_PMC6_EL1, SYS_IMP_APL_PMC7_EL1,
    SYS_IMP_APL_PMC8_EL1, SYS_IMP_APL_PMC9_EL1};

struct apple_pmu {
    struct counter_bank bank;
    u64 settings[SETTINGS];
};

static DEFINE_PER_CPU(struct apple_pmu, apple_pmus);

/* A bit for each counter, from the two fields that hold the first eight and the last two. */
#define COUNTER_BITS(name, value) (FIELD_GET(name##_0_7, value) | FIELD_GET(name##_8_9, value) << 8)

static int index_of(u32 number, const u32 *registers, int count)
{
    while (--count >= 0 && registers[count] != number)
        ;
    return count;
}

static u8 selected_event(const struct apple_pmu *pmu, int counter)
{
    if (counter < FIXED_COUNTERS)
        return fixed_events[counter];
    counter -= FIXED_COUNTERS;
    return pmu->settings[LOW_EVENTS + counter / EVENTS_IN_A_REGISTER] >>
           BITS_PER_BYTE * (counter % EVENTS_IN_A_REGISTER);
}

static void write_control(struct apple_pmu *pmu, u64 control)
{
    unsigned long running = COUNTER_BITS(PMCR0_CNT_ENABLE, control);
    unsigned long started = running & ~pmu->bank.running, i;
    for_each_set_bit(i, &started, COUNTERS)
    {
        struct event_counter *counter = &pmu->bank.counters[i];
        counter->rate = traffic_rate(&this_core_type()->traffic, selected_event(pmu, (int)i), 0);
        counter->in_user = COUNTER_BITS(PMCR1_COUNT_A64_EL0, pmu->settings[LEVELS]) & BIT(i);
        counter->in_kernel = COUNTER_BITS(PMCR1_COUNT_A64_EL1, pmu->settings[LEVELS]) & BIT(i);
    }
    pmu->bank.running = running;
    pmu->bank.interrupting = FIELD_GET(PMCR0_IMODE, control) == PMCR0_IMODE_FIQ
                                 ? COUNTER_BITS(PMCR0_PMI_ENABLE, control)
                                 : 0;
}

static void write_counter(struct counter_bank *bank, int index, u64 value)
{
    struct event_counter *counter = &bank->counters[index];
    counter->value = value;
    counter->limit = GENMASK_ULL(this_core_type()->counter_bits - 2, 0);
    __assign_bit(index, &bank->overflowed, value > counter->limit);
}

static bool read_register(u32 number, u64 *value)
{
    struct apple_pmu *pmu = this_cpu_ptr(&apple_pmus);
    int setting = index_of(number, setting_registers, SETTINGS);
    if (setting >= 0) {
        *value = pmu->settings[setting];
        return true;
    }
    int counter = index_of(number, counter_registers, COUNTERS);
    counter_bank_advance(&pmu->bank);
    *value = counter < 0 ? pmu->bank.overflowed : pmu->bank.counters[counter].value;
    return counter >= 0 || number == SYS_IMP_APL_PMSR_EL1;
}

static bool write_register(u32 number, u64 value)
{
    struct apple_pmu *pmu = this_cpu_ptr(&apple_pmus);
    int setting = index_of(number, setting_registers, SETTINGS);
    int counter = setting < 0 ? index_of(number, counter_registers, COUNTERS) : -1;
    if (setting >= 0)
        pmu->settings[setting] = value;
    if (setting != CONTROL && counter < 0)
        return setting >= 0;
    counter_bank_advance(&pmu->bank);
    if (counter >= 0)
        write_counter(&pmu->bank, counter, value);
    else
        write_control(pmu, value);
    counter_bank_schedule(&pmu->bank);
    return true;
}

int apple_pmu_create(void)
{
    static struct register_model model = {read_register, write_register};
    unsigned cpu;
    for_each_possible_cpu(cpu)
        counter_bank_init(&per_cpu_ptr(&apple_pmus, cpu)->bank, arm_cores_interrupt);
    system_registers_add(&model);
    return 0;
}
