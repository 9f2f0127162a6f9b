/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The types of core that the guest has, as a scenario describes them: see arm_cores.py. */
#pragma once

#include <linux/mod_devicetable.h>

#include "traffic.h"

struct core_type {
    unsigned first_cpu, last_cpu;
    char compatible[32]; /* its name in a device tree, or "acpi" */
    u32 midr;
    unsigned counter_bits;
    /* PMUv3 only. */
    unsigned counters, slots;
    u64 common_events[2]; /* PMCEID0 and PMCEID1 */

    struct traffic traffic; /* a key is an event's number */
    struct arm_pmu *pmu;
};

/* The type of the CPU that the caller runs on. */
struct core_type *this_core_type(void);

/* The first CPU of the type that follows this CPU's. */
unsigned cpu_of_next_core_type(void);

/* Gives each type of core to the driver that has these entries. */
int arm_cores_probe(const struct of_device_id *known_cores);

/* Runs the driver's handler of this CPU's overflow interrupt. */
void arm_cores_interrupt(void);
