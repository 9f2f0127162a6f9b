/* The values of #smt_on and its like. Each reads as little of the machine as it can. */
#include "base/parse.h"
#include "counting/metric/source.h"
#include "hardware/machine/topology.h"

static struct pms_error *read_smt(struct pms_machine *machine, double *value)
{
    const char *active;
    const struct pms_topology *topology = NULL;
    PMS_TRY(pms_machine_value(machine, "sys/devices/system/cpu/smt/active", &active));
    if (!active)
        PMS_TRY(pms_machine_topology(machine, &topology));
    *value = active ? pms_equal(active, "1") : topology->smt;
    return NULL;
}

static struct pms_error *read_slots(struct pms_machine *machine, const struct pms_pmu *core,
                                    double *value)
{
    const struct pms_pmus *cores;
    const char *text = NULL;
    uint64_t slots;
    PMS_TRY(pms_machine_core_pmus(machine, &cores));
    if (core || cores->count == 1)
        PMS_TRY(pms_pmu_value(core ? core : cores->items[0], "caps/slots", &text));
    *value = text && pms_parse_hex(text, &slots) && slots ? (double)slots : PMS_NO_VALUE;
    return NULL;
}

static struct pms_error *read_pmem(struct pms_machine *machine, double *value)
{
    bool present;
    struct pms_error *error = pms_machine_has(machine, "sys/firmware/acpi/tables/NFIT", &present);
    *value = error ? PMS_NO_VALUE : present;
    return pms_error_ignore(error, PMS_ERROR_PERMISSION);
}

static struct pms_error *count_cpus(struct pms_machine *machine, bool offline_too, double *value)
{
    PMS_SCOPED(pms_arena_release) struct pms_arena arena = {0};
    const char *present = NULL;
    struct pms_cpuset cpus;
    if (offline_too)
        PMS_TRY(pms_machine_value(machine, "sys/devices/system/cpu/present", &present));
    PMS_TRY(present ? pms_cpuset_parse(&arena, present, &cpus)
                    : pms_machine_online_cpus(machine, &cpus));
    *value = (double)cpus.count;
    return NULL;
}

static struct pms_error *count_places(struct pms_context *context, enum pms_literal literal,
                                      double *value)
{
    const struct pms_topology *topology;
    PMS_TRY(pms_machine_topology(context->machine, &topology));
    size_t count = literal == PMS_LITERAL_NUM_CORES ? topology->cores : topology->sockets;
    if (literal == PMS_LITERAL_NUM_DIES)
        PMS_TRY(pms_count_dies(context, &count));
    *value = count ? (double)count : PMS_NO_VALUE;
    return NULL;
}

struct pms_error *pms_literal_read(struct pms_context *context, enum pms_literal literal,
                                   const struct pms_pmu *core, bool whole_cores, double *value)
{
    struct pms_machine *machine = context->machine;
    switch (literal) {
    case PMS_LITERAL_SMT_ON:
        return read_smt(machine, value);
    case PMS_LITERAL_CORE_WIDE:
        PMS_TRY(read_smt(machine, value));
        *value = whole_cores || *value == 0;
        return NULL;
    case PMS_LITERAL_TARGET_CPU:
        *value = whole_cores;
        return NULL;
    case PMS_LITERAL_NUM_CPUS:
    case PMS_LITERAL_NUM_CPUS_ONLINE:
        return count_cpus(machine, literal == PMS_LITERAL_NUM_CPUS, value);
    case PMS_LITERAL_SLOTS:
        return read_slots(machine, core, value);
    case PMS_LITERAL_HAS_PMEM:
        return read_pmem(machine, value);
    case PMS_LITERAL_SYSTEM_TSC_FREQ:
        PMS_TRY(pms_machine_tsc_hertz(machine, value));
        *value = *value > 0 ? *value : PMS_NO_VALUE;
        return NULL;
    default:
        return count_places(context, literal, value);
    }
}
