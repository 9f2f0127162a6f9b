#include <stdio.h>

#include "base/parse.h"
#include "hardware/machine/state.h"

enum { LONGEST_FOLDER = 128 };

static struct pms_error *read_id(struct pms_machine *machine, const char *folder, const char *file,
                                 int *id)
{
    const char *text;
    int64_t value = -1;
    PMS_TRY(pms_machine_read(machine, &text, "%s/%s", folder, file));
    if (text && (!pms_parse_signed(text, &value) || value > UINT32_MAX))
        return pms_error_new(PMS_ERROR_INVALID, "%s/%s/%s is not a number: '%.40s'", machine->root,
                             folder, file, text);
    *id = value < 0 || value > INT_MAX ? -1 : (int)value;
    return NULL;
}

/* Turns "00000000,00000202" into "1,9,". */
static void list_of_mask(const char *mask, struct pms_text *list)
{
    unsigned cpu = 0;
    for (size_t at = strlen(mask); at--;) {
        uint64_t digit;
        if (!pms_parse_hex((char[]){mask[at], '\0'}, &digit))
            continue;
        for (unsigned bit = 0; bit < 4; bit++, cpu++)
            if (digit >> bit & 1)
                pms_text_printf(list, "%u,", cpu);
    }
}

/* Old kernels give only the mask. The set is empty when both files are absent. */
static struct pms_error *read_set(struct pms_machine *machine, const char *folder,
                                  const char *list_file, const char *mask_file,
                                  struct pms_cpuset *set)
{
    PMS_SCOPED(pms_text_release) struct pms_text converted = {0};
    const char *list, *mask;
    PMS_TRY(pms_machine_read(machine, &list, "%s/%s", folder, list_file));
    if (!list) {
        PMS_TRY(pms_machine_read(machine, &mask, "%s/%s", folder, mask_file));
        list_of_mask(mask ? mask : "", &converted);
        list = pms_text_string(&converted);
        PMS_TRY(pms_text_check(&converted));
    }
    struct pms_error *error = pms_cpuset_parse(&machine->arena, list, set);
    return error ? pms_error_wrap(error, "%s/%s", machine->root, folder) : NULL;
}

static int compare_places(const void *a, const void *b)
{
    return PMS_COMPARE(((const struct pms_cpu_place *)a)->cpu,
                       ((const struct pms_cpu_place *)b)->cpu);
}

const struct pms_cpu_place *pms_topology_find(const struct pms_topology *topology, int cpu)
{
    struct pms_cpu_place key = {.cpu = cpu};
    return topology->cpus.count ? bsearch(&key, topology->cpus.items, topology->cpus.count,
                                          sizeof(key), compare_places)
                                : NULL;
}

static struct pms_cpu_place *place_of(struct pms_topology *topology, int cpu)
{
    return (struct pms_cpu_place *)pms_topology_find(topology, cpu);
}

/* Places a CPU and the other threads of its core, whose files would say the same. */
static struct pms_error *place_core(struct pms_machine *machine, struct pms_topology *topology,
                                    struct pms_cpu_place *place)
{
    char folder[LONGEST_FOLDER];
    struct pms_cpuset siblings;
    snprintf(folder, sizeof(folder), PMS_CPU_FOLDER "/cpu%d/topology", place->cpu);
    PMS_TRY(read_id(machine, folder, "physical_package_id", &place->socket));
    PMS_TRY(read_id(machine, folder, "die_id", &place->die));
    PMS_TRY(read_id(machine, folder, "cluster_id", &place->cluster));
    PMS_TRY(read_id(machine, folder, "core_id", &place->core));
    PMS_TRY(read_set(machine, folder, "thread_siblings_list", "thread_siblings", &siblings));
    place->first_sibling = place->cpu;
    PMS_FOR_EACH (cpu, &siblings) {
        struct pms_cpu_place *sibling = place_of(topology, *cpu);
        if (sibling && sibling->first_sibling < 0) {
            *sibling = *place;
            sibling->cpu = *cpu;
        }
    }
    return NULL;
}

/* For a CPU that no node claims, as when its node has no memory and is offline. */
static struct pms_error *follow_node_link(struct pms_machine *machine, struct pms_cpu_place *place)
{
    PMS_SCOPED(pms_vector_release) struct pms_strings names = {0};
    PMS_TRY(pms_machine_list(machine, &names, PMS_CPU_FOLDER "/cpu%d", place->cpu));
    PMS_FOR_EACH (name, &names)
        if (place->node < 0)
            place->node = pms_numbered_name(*name, "node");
    return NULL;
}

static struct pms_error *place_nodes(struct pms_machine *machine, struct pms_topology *topology)
{
    PMS_SCOPED(pms_vector_release) struct pms_strings names = {0};
    PMS_TRY(pms_machine_folder(machine, PMS_NODE_FOLDER, &names));
    PMS_FOR_EACH (name, &names) {
        int node = pms_numbered_name(*name, "node");
        char folder[LONGEST_FOLDER];
        struct pms_cpuset cpus = {0};
        snprintf(folder, sizeof(folder), PMS_NODE_FOLDER "/node%d", node);
        if (node >= 0)
            PMS_TRY(read_set(machine, folder, "cpulist", "cpumap", &cpus));
        PMS_FOR_EACH (cpu, &cpus)
            if (place_of(topology, *cpu))
                place_of(topology, *cpu)->node = node;
    }
    PMS_FOR_EACH (place, &topology->cpus) {
        if (!names.count)
            place->node = 0; /* a kernel without NUMA has one node */
        else if (place->node < 0)
            PMS_TRY(follow_node_link(machine, place));
    }
    return NULL;
}

static struct pms_error *read_topology(struct pms_machine *machine, struct pms_topology *topology)
{
    struct pms_cpuset online;
    PMS_SCOPED(pms_map_release) struct pms_map sockets = {0};
    PMS_TRY(pms_machine_online_cpus(machine, &online));
    PMS_FOR_EACH (cpu, &online)
        PMS_TRY(pms_vector_push(
            &topology->cpus, (struct pms_cpu_place){.cpu = *cpu, .node = -1, .first_sibling = -1}));
    topology->cores = 0;
    PMS_FOR_EACH (place, &topology->cpus) {
        if (place->first_sibling >= 0)
            continue;
        PMS_TRY(place_core(machine, topology, place));
        PMS_TRY(pms_map_put(&sockets, (uint64_t)place->socket, 0));
        topology->cores++;
    }
    topology->sockets = sockets.count;
    topology->smt = topology->cores < online.count;
    return place_nodes(machine, topology);
}

struct pms_error *pms_machine_topology(struct pms_machine *machine,
                                       const struct pms_topology **topology)
{
    *topology = &machine->topology;
    struct pms_error *error =
        machine->topology.cpus.count ? NULL : read_topology(machine, &machine->topology);
    if (error)
        machine->topology.cpus.count = 0;
    return error;
}

struct pms_error *pms_machine_cache(struct pms_machine *machine, int cpu, unsigned level,
                                    struct pms_cpu_cache *cache)
{
    *cache = (struct pms_cpu_cache){-1, -1};
    PMS_SCOPED(pms_vector_release) struct pms_strings names = {0};
    PMS_TRY(pms_machine_list(machine, &names, PMS_CPU_FOLDER "/cpu%d/cache", cpu));
    /* The kernel numbers a CPU's caches from the innermost. */
    for (size_t at = names.count; at--;) {
        int index = pms_numbered_name(names.items[at], "index"), found;
        char folder[LONGEST_FOLDER];
        const char *type;
        if (index < 0)
            continue;
        snprintf(folder, sizeof(folder), PMS_CPU_FOLDER "/cpu%d/cache/index%d", cpu, index);
        PMS_TRY(read_id(machine, folder, "level", &found));
        PMS_TRY(pms_machine_read(machine, &type, "%s/type", folder));
        if (found < 0 || (level && (unsigned)found != level) ||
            (type && pms_equal(type, "Instruction")))
            continue;
        cache->level = found;
        PMS_TRY(read_id(machine, folder, "id", &cache->id));
        if (cache->id >= 0)
            return NULL;
        struct pms_cpuset sharers;
        PMS_TRY(read_set(machine, folder, "shared_cpu_list", "shared_cpu_map", &sharers));
        cache->id = sharers.count ? sharers.items[0] : cpu;
        return NULL;
    }
    return NULL;
}
