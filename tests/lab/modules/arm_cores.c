// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Plays the firmware: tells a real driver which CPUs have which PMU, and delivers interrupts. */
#include "arm_cores.h"

#include <asm/cpu.h>
#include <linux/cpu.h>
#include <linux/module.h>

#include "unexported.h"

static struct core_type types[4];
static unsigned type_count;
static DEFINE_PER_CPU(struct core_type *, type_of_cpu);

static int add_type(const char *text, const struct kernel_param *parameter __always_unused)
{
    enum { FIELDS = 9 };
    if (type_count == ARRAY_SIZE(types))
        return -ENOSPC;
    struct core_type *type = &types[type_count++];
    /* NOLINTNEXTLINE(cert-err34-c): the text comes from arm_cores.py, not from a user. */
    if (sscanf(text, "%u-%u:%x:%u:%u:%u:%llx:%llx:%31s", &type->first_cpu, &type->last_cpu,
               &type->midr, &type->counter_bits, &type->counters, &type->slots,
               &type->common_events[0], &type->common_events[1], type->compatible) != FIELDS ||
        type->last_cpu >= num_online_cpus())
        return -EINVAL;
    for (unsigned cpu = type->first_cpu; cpu <= type->last_cpu; cpu++)
        per_cpu(type_of_cpu, cpu) = type;
    return 0;
}
module_param_call(core, add_type, NULL, NULL, 0);

struct core_type *this_core_type(void)
{
    return this_cpu_read(type_of_cpu);
}

unsigned cpu_of_next_core_type(void)
{
    return types[(this_core_type() - types + 1) % type_count].first_cpu;
}

void arm_cores_interrupt(void)
{
    struct arm_pmu *pmu = this_core_type()->pmu;
    pmu->handle_irq(pmu);
}

/* QEMU gives every CPU the same. The kernel's copy lies beside the folder that shows it. */
static void set_identity(unsigned cpu, u32 midr)
{
    struct kernfs_node *folder = sysfs_get_dirent(get_cpu_device(cpu)->kobj.sd, "regs");
    container_of((struct kobject *)folder->priv, struct cpuinfo_arm64, kobj)->reg_midr = midr;
    sysfs_put(folder);
}

static int probe_type(struct core_type *type, const struct of_device_id *known)
{
    /* Under ACPI every core gets the driver's first entry, and a number after its name. */
    bool by_acpi = strcmp(type->compatible, "acpi") == 0;
    while (!by_acpi && known->data && strcmp(known->compatible, type->compatible) != 0)
        known++;
    if (!known->data)
        return -ENODEV;
    struct arm_pmu *pmu = type->pmu = unexported.armpmu_alloc();
    if (!pmu)
        return -ENOMEM;
    for (unsigned cpu = type->first_cpu; cpu <= type->last_cpu; cpu++) {
        cpumask_set_cpu(cpu, &pmu->supported_cpus);
        set_identity(cpu, type->midr);
    }
    int error = ((armpmu_init_fn)known->data)(pmu);
    if (error)
        return error;
    if (by_acpi)
        pmu->name = kasprintf(GFP_KERNEL, "%s_%td", pmu->name, type - types);
    if (!pmu->name)
        return -ENOMEM;
    traffic_publish(&type->traffic, pmu->name);
    return unexported.armpmu_register(pmu);
}

int arm_cores_probe(const struct of_device_id *known_cores)
{
    int error = unexported_find();
    for (unsigned i = 0; !error && i < type_count; i++)
        error = probe_type(&types[i], known_cores);
    return error;
}
EXPORT_SYMBOL(arm_cores_probe);
