/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What Debian's kernel has but does not export to modules. It is found by name, at load time. */
#pragma once

#include <linux/kvm_host.h>
#include <linux/nmi.h>
#include <linux/perf/arm_pmu.h>
#include <linux/version.h>

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 12, 0)
#define NEWER_UNEXPORTED_SYMBOLS(X)                                                                \
    X(kvm_set_pmuserenr) X(kvm_vcpu_pmu_resync_el0) X(perf_cpu_task_ctx)
#else
#define NEWER_UNEXPORTED_SYMBOLS(X)
#endif

#define UNEXPORTED_SYMBOLS(X)                                                                      \
    X(armpmu_alloc)                                                                                \
    X(armpmu_event_set_period)                                                                     \
    X(armpmu_event_update)                                                                         \
    X(armpmu_map_event)                                                                            \
    X(armpmu_register)                                                                             \
    X(kvm_clr_pmu_events)                                                                          \
    X(kvm_set_pmu_events)                                                                          \
    X(perf_event_overflow)                                                                         \
    NEWER_UNEXPORTED_SYMBOLS(X)

#define UNEXPORTED_POINTER(name) typeof(name) *name;

struct unexported {
    UNEXPORTED_SYMBOLS(UNEXPORTED_POINTER)
};

extern struct unexported unexported;

int unexported_find(void);
