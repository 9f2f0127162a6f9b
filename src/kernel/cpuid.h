/* The core counters that an x86 processor says it has. sysfs does not show them. */
#pragma once

#include "hardware/machine/pmu.h"

struct pms_cpuid_registers {
    uint32_t eax, ebx, ecx, edx;
};

typedef struct pms_cpuid_registers pms_cpuid_reader(uint32_t leaf, uint32_t subleaf);

/* Bit n is counter n. `general` is 0 when the processor does not say. */
struct pms_cpuid_counters {
    uint64_t general, fixed;
};

/* On mixed cores, `read` must run on the core type in question. */
struct pms_cpuid_counters pms_cpuid_decode(pms_cpuid_reader *read, bool mixed_cores);

/* For a core PMU of the host. On mixed cores the calling thread moves there for a moment. */
struct pms_cpuid_counters pms_cpuid_of_host(const struct pms_pmu *pmu);
