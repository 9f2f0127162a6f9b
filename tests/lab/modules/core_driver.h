/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Forced into Linux's drivers of CPU PMUs, which are otherwise unchanged. It makes them modules,
 * and sends their register accesses to the models.
 */
#pragma once

#include <asm/cpufeature.h>
#include <asm/virt.h>
#include <linux/module.h>
#include <linux/perf/arm_pmu.h>

#include "system_registers.h"

/* The assembler knows the number of each named register: read it from an instruction. */
#define REGISTER_NUMBER(name)                                                                      \
    ({                                                                                             \
        u32 instruction;                                                                           \
        asm("ldr %w0, 1f; b 2f; 1: mrs x0, " __stringify(name) "; 2:" : "=r"(instruction));        \
        instruction &SYSTEM_REGISTER_BITS;                                                         \
    })

#undef read_sysreg
#undef read_sysreg_s
#undef write_sysreg
#undef write_sysreg_s
#define read_sysreg(name) system_register_read(REGISTER_NUMBER(name))
#define read_sysreg_s(number) system_register_read(number)
#define write_sysreg(value, name) system_register_write(REGISTER_NUMBER(name), value)
#define write_sysreg_s(value, number) system_register_write(number, value)

/* These come later, since they bring in the drivers' inline accessors. */
#include "arm_cores.h"
#include "unexported.h"

#define armpmu_event_set_period unexported.armpmu_event_set_period
#define armpmu_event_update unexported.armpmu_event_update
#define armpmu_map_event unexported.armpmu_map_event
#define kvm_clr_pmu_events unexported.kvm_clr_pmu_events
#define kvm_set_pmu_events unexported.kvm_set_pmu_events
#define kvm_set_pmuserenr unexported.kvm_set_pmuserenr
#define kvm_vcpu_pmu_resync_el0 unexported.kvm_vcpu_pmu_resync_el0
#define perf_cpu_task_ctx unexported.perf_cpu_task_ctx
#define perf_event_overflow unexported.perf_event_overflow

/* arm_cores.c takes the place of the firmware, and of the code that reads it. */
#define __platform_driver_register(driver, module) (driver)->probe(NULL)
#define arm_pmu_device_probe(device, known_cores, fallbacks) arm_cores_probe(known_cores)
#define arm_pmu_acpi_probe(init) (-ENODEV)
#define lockup_detector_retry_init() ((void)0)

/* The kernel calls its own copy of this function. */
#define arch_perf_update_userpage unused_update_userpage
static void unused_update_userpage(struct perf_event *event, struct perf_event_mmap_page *page,
                                   u64 now);

MODULE_LICENSE("GPL");
