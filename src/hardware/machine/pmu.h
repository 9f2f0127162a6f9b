/* The PMUs under sys/bus/event_source/devices. A run reads only those that it uses. */
#pragma once

#include "hardware/machine/machine.h"

enum pms_pmu_kind {
    PMS_PMU_CORE,
    PMS_PMU_UNCORE,   /* has a cpumask: opens on those CPUs only, and never for a task */
    PMS_PMU_SOFTWARE, /* software, tracepoint, breakpoint and probes: any number fit at once */
    PMS_PMU_OTHER,    /* on every CPU, like msr and ibs_op */
};

/* "core", "uncore", "software" or "other". */
const char *pms_pmu_kind_name(enum pms_pmu_kind kind);

struct pms_pmu {
    const char *name;   /* "uncore_imc_3" */
    const char *family; /* the name without its instance suffix: "uncore_imc" */
    uint32_t type;
    enum pms_pmu_kind kind;
    struct pms_cpuset cpus; /* from `cpumask` or `cpus`; empty means every CPU */
    bool absent;            /* stands in for the core PMU on a machine that has none */
};

struct pms_pmus PMS_VECTOR_OF(const struct pms_pmu *);

/* All names, in version order, without reading the PMUs. */
PMS_MUST_USE struct pms_error *pms_machine_pmu_names(struct pms_machine *machine,
                                                     const struct pms_strings **names);

/* The same pointer on each call; NULL when there is no such PMU. */
PMS_MUST_USE struct pms_error *pms_machine_pmu(struct pms_machine *machine, const char *name,
                                               const struct pms_pmu **pmu);

/*
 * Whether a PMU is meant by a table's Unit or by what the user wrote, in any letter case and with
 * or without "uncore_": its name, its family, a glob, or tokens that each may have a number
 * ("hisi_sccl,ddrc").
 */
bool pms_pmu_name_matches(const char *pattern, const char *name);

/* The length of a PMU's name without an instance suffix such as "_3" or "_21000". */
size_t pms_pmu_family_length(const char *name);

/* Appends the PMU of exactly this name, or else all that match, and reads no others. */
PMS_MUST_USE struct pms_error *pms_machine_match_pmus(struct pms_machine *machine,
                                                      const char *pattern, struct pms_pmus *pmus);

/* One for each core type. Never empty: a machine without any has one that is `absent`. */
PMS_MUST_USE struct pms_error *pms_machine_core_pmus(struct pms_machine *machine,
                                                     const struct pms_pmus **pmus);

/* The trimmed text of a file such as "caps/slots" or "device/numa_node"; NULL when absent. */
PMS_MUST_USE struct pms_error *pms_pmu_value(const struct pms_pmu *pmu, const char *path,
                                             const char **value);

/* NULL when it has none. */
PMS_MUST_USE struct pms_error *pms_pmu_identifier(const struct pms_pmu *pmu,
                                                  const char **identifier);

/* The identity of a core PMU's CPUs; for any other PMU, that of the first online CPU. */
PMS_MUST_USE struct pms_error *pms_pmu_cpu_id(const struct pms_pmu *pmu, const char **id);

/* config to config3. */
#define PMS_CONFIG_WORDS 4

/* A file under format/. A value fills the set bits of `mask` from the lowest up. */
struct pms_format_field {
    const char *name;
    unsigned word;
    uint64_t mask;
};

/* NULL when the PMU has no such field. */
PMS_MUST_USE struct pms_error *pms_pmu_field(const struct pms_pmu *pmu, const char *name,
                                             const struct pms_format_field **field);
uint64_t pms_format_field_get(const struct pms_format_field *field, const uint64_t *config);
/* False, with `config` unchanged, when the value is too wide for the field. */
bool pms_format_field_set(const struct pms_format_field *field, uint64_t *config, uint64_t value);

/* The names under format/. */
PMS_MUST_USE struct pms_error *pms_pmu_field_names(const struct pms_pmu *pmu,
                                                   const struct pms_strings **names);

/* A file under events/, with the files that qualify it. */
struct pms_driver_event {
    const char *name, *terms;
    const char *unit; /* "" for none */
    double scale;
    bool per_package, snapshot;
};

/* The names under events/, in version order. */
PMS_MUST_USE struct pms_error *pms_pmu_event_names(const struct pms_pmu *pmu,
                                                   const struct pms_strings **names);

/* In any letter case; NULL when the driver does not list it. */
PMS_MUST_USE struct pms_error *pms_pmu_event(const struct pms_pmu *pmu, const char *name,
                                             const struct pms_driver_event **event);
