/* Where each online CPU sits. Ids are the kernel's, so they may be sparse or repeat; -1 is unknown.
 */
#pragma once

#include "hardware/machine/machine.h"

struct pms_cpu_place {
    int cpu, socket, die, cluster, core, node;
    int first_sibling; /* the lowest CPU of its core: unlike `core`, unique in the machine */
};

struct pms_topology {
    PMS_VECTOR(struct pms_cpu_place) cpus; /* ascending */
    size_t cores, sockets;
    bool smt;
};

PMS_MUST_USE struct pms_error *pms_machine_topology(struct pms_machine *machine,
                                                    const struct pms_topology **topology);

/* NULL for a CPU that is not online. */
const struct pms_cpu_place *pms_topology_find(const struct pms_topology *topology, int cpu);

struct pms_cpu_cache {
    int level;
    int id; /* the kernel's, or else the lowest CPU that shares it */
};

/* The CPU's data or unified cache at a level; 0 means the last. Both fields are -1 without one. */
PMS_MUST_USE struct pms_error *pms_machine_cache(struct pms_machine *machine, int cpu,
                                                 unsigned level, struct pms_cpu_cache *cache);
