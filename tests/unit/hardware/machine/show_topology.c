/* Prints what the library makes of a snapshot's topology, for tests/cli/test_topologies.py. */
#include <stdio.h>

#include "hardware/machine/topology.h"

static struct pms_error *show(const char *root)
{
    PMS_OWNED(pms_machine_free) struct pms_machine *machine = NULL;
    const struct pms_topology *topology;
    PMS_TRY(pms_machine_open(root, &machine));
    PMS_TRY(pms_machine_topology(machine, &topology));
    PMS_FOR_EACH (place, &topology->cpus) {
        struct pms_cpu_cache cache;
        const char *id;
        PMS_TRY(pms_machine_cache(machine, place->cpu, 0, &cache));
        PMS_TRY(pms_machine_cpu_id(machine, place->cpu, &id));
        printf("%d %d %d %d %d %d %d/%d %s\n", place->cpu, place->first_sibling, place->cluster,
               place->die, place->socket, place->node, cache.level, cache.id, *id ? id : "-");
    }
    return NULL;
}

int main(int argc, char **argv)
{
    PMS_OWNED(pms_error_free) struct pms_error *error = show(argc > 1 ? argv[1] : NULL);
    if (error)
        fprintf(stderr, "%s\n", pms_error_message(error));
    return error != NULL;
}
