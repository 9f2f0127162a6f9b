/* The text of --die-map, and of the rule DieByName: "cpu0-63=0,node1=1,arm_cmn_0=S36-D1". */
#pragma once

#include "base/cpuset.h"
#include "base/vector.h"

#define PMS_MAX_DIE_MAP 65536 /* bytes */

struct pms_die_entry {
    enum { PMS_DIE_OF_CPUS, PMS_DIE_OF_NODES, PMS_DIE_OF_PMUS } subject;
    const char *text;          /* the left side; for PMUs, a pattern with wildcards */
    struct pms_cpuset numbers; /* of the CPUs or nodes */
    int socket;                /* -1 unless the die was written as a label */
    int die;                   /* -1 for "unknown" */
};

struct pms_die_map {
    struct pms_die_entry *items;
    size_t count;
};

PMS_MUST_USE struct pms_error *pms_die_map_parse(struct pms_arena *arena, const char *text,
                                                 struct pms_die_map *map);

bool pms_die_entry_names(const struct pms_die_entry *entry, const char *pmu);

/* The last entry that names this PMU, or NULL. */
const struct pms_die_entry *pms_die_map_find(struct pms_die_map map, const char *pmu);
