#include "hardware/scope/layout.h"

#include "base/map.h"
#include "base/parse.h"

/* The rule NodesAreDies of any PMU: how many NUMA nodes a package has when each is a die. */
static struct pms_error *find_nodes_are_dies(struct pms_context *context, uint64_t *nodes)
{
    const struct pms_strings *names;
    PMS_TRY(pms_machine_pmu_names(context->machine, &names));
    PMS_FOR_EACH (name, names) {
        const struct pms_pmu *pmu;
        PMS_TRY(pms_machine_pmu(context->machine, *name, &pmu));
        if (pmu)
            PMS_TRY(pms_catalog_rule_number(context->catalog, pmu, PMS_RULE_NODES_ARE_DIES, nodes));
        if (*nodes)
            break;
    }
    return NULL;
}

static struct pms_error *make_dies_of_nodes(struct pms_layout *layout)
{
    struct pms_partition nodes;
    PMS_TRY(pms_layout_divide(layout, PMS_SCOPE_NODE, 0, &nodes));
    uint64_t nodes_per_package = 0;
    if (nodes.count > 1)
        PMS_TRY(find_nodes_are_dies(layout->context, &nodes_per_package));
    if (!nodes_per_package)
        return NULL;
    int *socket_of = PMS_NEED(pms_arena_new(layout->arena, int, nodes.count));
    for (size_t i = 0; i < layout->count; i++)
        socket_of[nodes.unit_of[i]] = layout->items[i].socket;
    for (size_t i = 0; i < layout->count; i++) {
        uint64_t total = 0;
        int before = 0;
        for (size_t node = 0; node < nodes.count; node++) {
            bool beside = socket_of[node] == layout->items[i].socket;
            total += beside;
            before += beside && node < nodes.unit_of[i];
        }
        if (total == nodes_per_package)
            layout->items[i].die = before;
    }
    return NULL;
}

static struct pms_error *move_cpus(struct pms_layout *layout, const struct pms_die_entry *entry)
{
    bool found = false;
    PMS_FOR_EACH (place, layout) {
        int number = entry->subject == PMS_DIE_OF_CPUS ? place->cpu : place->node;
        if (!pms_cpuset_has(entry->numbers, number))
            continue;
        if (entry->socket >= 0 && entry->socket != place->socket)
            return pms_error_new(PMS_ERROR_INVALID, "CPU %d is in socket S%d, not S%d", place->cpu,
                                 place->socket, entry->socket);
        place->die = entry->die;
        found = true;
    }
    return found ? NULL : pms_error_new(PMS_ERROR_NOT_FOUND, "it holds no online CPU");
}

static struct pms_error *check_pmu_entry(const struct pms_layout *layout,
                                         const struct pms_partition *dies,
                                         const struct pms_die_entry *entry)
{
    const struct pms_strings *names;
    PMS_TRY(pms_machine_pmu_names(layout->context->machine, &names));
    bool named = false, exists = entry->socket < 0 && entry->die < (int)dies->count;
    PMS_FOR_EACH (name, names)
        named |= pms_die_entry_names(entry, *name);
    if (!named)
        return pms_error_new(PMS_ERROR_NOT_FOUND, "no PMU has that name; a * matches several");
    PMS_FOR_EACH (die, dies)
        exists |= die->socket == entry->socket && die->die == entry->die;
    if (exists)
        return NULL;
    return pms_error_new(PMS_ERROR_NOT_FOUND,
                         "no such die: the machine has %zu, numbered from 0; to make more, give "
                         "them CPUs, as in cpu64-127=1",
                         dies->count);
}

static struct pms_error *apply_user_map(struct pms_layout *layout, const char *text)
{
    PMS_TRY(pms_die_map_parse(layout->arena, text, &layout->user_map));
    PMS_FOR_EACH (entry, &layout->user_map) {
        struct pms_error *error =
            entry->subject == PMS_DIE_OF_PMUS ? NULL : move_cpus(layout, entry);
        if (error)
            return pms_error_wrap(error, "'%s'", entry->text);
    }
    struct pms_partition dies;
    PMS_TRY(pms_layout_divide(layout, PMS_SCOPE_DIE, 0, &dies));
    PMS_FOR_EACH (entry, &layout->user_map) {
        struct pms_error *error =
            entry->subject == PMS_DIE_OF_PMUS ? check_pmu_entry(layout, &dies, entry) : NULL;
        if (error)
            return pms_error_wrap(error, "'%s'", entry->text);
    }
    return NULL;
}

struct pms_error *pms_layout_open(struct pms_context *context, struct pms_arena *arena,
                                  struct pms_layout *layout)
{
    const struct pms_topology *topology;
    PMS_TRY(pms_machine_topology(context->machine, &topology));
    *layout = (struct pms_layout){context, arena, .count = topology->cpus.count};
    layout->items = PMS_NEED(
        pms_arena_copy(arena, topology->cpus.items, layout->count, sizeof(*layout->items)));
    bool has_die_ids = false;
    PMS_FOR_EACH (place, layout) {
        has_die_ids |= place->die >= 0;
        place->socket = PMS_MAX(place->socket, 0);
        place->die = PMS_MAX(place->die, 0);
        place->node = PMS_MAX(place->node, 0);
    }
    if (!has_die_ids)
        PMS_TRY(make_dies_of_nodes(layout));
    struct pms_error *error = context->die_map ? apply_user_map(layout, context->die_map) : NULL;
    return error ? pms_error_wrap(error, "die map") : NULL;
}

static int compare_cpu(const void *cpu, const void *place)
{
    return PMS_COMPARE(*(const int *)cpu, ((const struct pms_cpu_place *)place)->cpu);
}

size_t pms_layout_find(const struct pms_layout *layout, int cpu)
{
    const struct pms_cpu_place *found =
        bsearch(&cpu, layout->items, layout->count, sizeof(*found), compare_cpu);
    return found ? (size_t)(found - layout->items) : PMS_NONE;
}

/* Where core ids restart in each cluster or node, they cannot name the cores of a die. */
static struct pms_error *are_core_ids_unique(const struct pms_layout *layout, bool *unique)
{
    PMS_SCOPED(pms_map_release) struct pms_map first_cpus = {0};
    *unique = true;
    PMS_FOR_EACH (place, layout) {
        const int ids[] = {place->socket, place->die, place->core};
        uint64_t key = pms_hash_bytes(ids, sizeof(ids));
        size_t seen = pms_map_get(&first_cpus, key), first = (size_t)place->first_sibling;
        *unique &= place->core >= 0 && (seen == PMS_NONE || seen == first);
        PMS_TRY(pms_map_put(&first_cpus, key, first));
    }
    return NULL;
}

/* A unit's id is -1 where sysfs does not say. */
static struct pms_error *find_units(const struct pms_layout *layout, enum pms_scope_kind kind,
                                    unsigned cache_level, struct pms_scope_id *unit)
{
    bool unique_cores = true;
    if (kind == PMS_SCOPE_CORE)
        PMS_TRY(are_core_ids_unique(layout, &unique_cores));
    PMS_FOR_EACH (place, layout) {
        struct pms_cpu_cache cache;
        *unit = (struct pms_scope_id){place->socket, place->die};
        switch (kind) {
        case PMS_SCOPE_CORE:
            unit->id = unique_cores ? place->core : place->first_sibling;
            break;
        case PMS_SCOPE_CACHE:
            PMS_TRY(pms_machine_cache(layout->context->machine, place->cpu, cache_level, &cache));
            unit->level = cache.level;
            unit->id = cache.id;
            break;
        case PMS_SCOPE_CLUSTER:
            unit->id = place->cluster;
            break;
        case PMS_SCOPE_SOCKET:
            *unit = (struct pms_scope_id){.id = place->socket};
            break;
        case PMS_SCOPE_NODE:
            *unit = (struct pms_scope_id){.id = place->node};
            break;
        case PMS_SCOPE_CPU:
            *unit = (struct pms_scope_id){.id = place->cpu};
            break;
        default:
            break;
        }
        unit++;
    }
    return NULL;
}

static int compare_units(const void *left, const void *right)
{
    const struct pms_scope_id *a = left, *b = right;
    return PMS_COMPARE(a->socket, b->socket)   ?: PMS_COMPARE(a->die, b->die)
           ?: PMS_COMPARE(a->level, b->level) ?: PMS_COMPARE(a->id, b->id);
}

struct pms_error *pms_layout_divide(const struct pms_layout *layout, enum pms_scope_kind kind,
                                    unsigned cache_level, struct pms_partition *partition)
{
    size_t cpus = layout->count, count = 0;
    struct pms_scope_id *of_cpu = PMS_NEED(pms_arena_new(layout->arena, struct pms_scope_id, cpus));
    PMS_TRY(find_units(layout, kind, cache_level, of_cpu));
    struct pms_scope_id *units =
        PMS_NEED(pms_arena_copy(layout->arena, of_cpu, cpus, sizeof(*units)));
    qsort(units, cpus, sizeof(*units), compare_units);
    for (size_t i = 0; i < cpus; i++)
        if (units[i].id >= 0 && (!count || compare_units(&units[count - 1], &units[i]) != 0))
            units[count++] = units[i];
    size_t *unit_of = PMS_NEED(pms_arena_new(layout->arena, size_t, cpus));
    for (size_t i = 0; i < cpus; i++) {
        const struct pms_scope_id *found =
            bsearch(&of_cpu[i], units, count, sizeof(*units), compare_units);
        unit_of[i] = found ? (size_t)(found - units) : PMS_NONE;
    }
    *partition = (struct pms_partition){units, count, unit_of};
    return NULL;
}
