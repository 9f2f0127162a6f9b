/* Where an uncore device sits. Its cpumask names the CPU that serves it, which may be anywhere. */
#pragma once

#include "hardware/scope/layout.h"

struct pms_placement {
    struct pms_layout layout;
    struct pms_partition by_kind[PMS_SCOPE_NODE + 1]; /* each made when first needed */
    unsigned cache_level;
    bool *near, *clue; /* scratch: one flag for each CPU of the layout */
};

PMS_MUST_USE struct pms_error *pms_placement_partition(struct pms_placement *placement,
                                                       enum pms_scope_kind kind,
                                                       const struct pms_partition **partition);

/* The unit of this kind that holds the device counted on `cpu`; PMS_NONE if that is unknown. */
PMS_MUST_USE struct pms_error *pms_device_unit(struct pms_placement *placement,
                                               enum pms_scope_kind kind, const struct pms_pmu *pmu,
                                               int cpu, size_t *unit);

/* The NUMA node that firmware gives the device, or -1. */
PMS_MUST_USE struct pms_error *pms_device_node(const struct pms_pmu *pmu, int *node);
