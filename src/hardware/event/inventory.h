/* What a machine has: its events, metrics, groups of metrics and PMUs. */
#pragma once

#include "hardware/event/event.h"

enum pms_inventory_kind {
    PMS_ITEM_HARDWARE,
    PMS_ITEM_CACHE,
    PMS_ITEM_SOFTWARE,
    PMS_ITEM_TOOL,
    PMS_ITEM_PMU_EVENT,
    PMS_ITEM_TRACEPOINT,
    PMS_ITEM_METRIC,
    PMS_ITEM_GROUP,
    PMS_ITEM_PMU,
    PMS_ITEM_KINDS,
};

/* Strings are NULL or "" where there is nothing to say. */
struct pms_inventory_item {
    enum pms_inventory_kind kind;
    const char *name, *other_name; /* as -e or -M takes them */
    const char *pmu;               /* a core PMU, or the family of another */
    const char *brief, *description;
    const char *topics;     /* an event's topic, or a metric's groups separated by ';' */
    const char *definition; /* terms, a formula, a group's metrics, or a PMU's fields */
    const char *unit;
    bool deprecated, unimplemented;
    /* A family of PMUs: the first, and the names of all. */
    const struct pms_pmu *first;
    const char *const *instances;
    size_t instance_count;
};

/* A zeroed one is empty. Entries live no longer than the context. */
struct pms_inventory {
    PMS_VECTOR(struct pms_inventory_item) entries;
    struct pms_arena arena;
};

/* Appends the entries of one kind, by PMU and name. */
PMS_MUST_USE struct pms_error *pms_inventory_add(struct pms_inventory *inventory,
                                                 struct pms_context *context,
                                                 enum pms_inventory_kind kind);

void pms_inventory_release(struct pms_inventory *inventory);
