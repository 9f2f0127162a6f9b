/*
 * A device starts out near every CPU. Each piece of evidence, best first, marks the CPUs that it
 * points to and narrows that set, until all that remain lie in one unit.
 */
#include "hardware/scope/device.h"

#include <limits.h>

#include "base/parse.h"

struct pms_error *pms_placement_partition(struct pms_placement *placement, enum pms_scope_kind kind,
                                          const struct pms_partition **partition)
{
    struct pms_partition *made = &placement->by_kind[kind];
    *partition = made;
    return made->unit_of
               ? NULL
               : pms_layout_divide(&placement->layout, kind, placement->cache_level, made);
}

struct pms_error *pms_device_node(const struct pms_pmu *pmu, int *node)
{
    const char *text;
    uint64_t value;
    PMS_TRY(pms_pmu_value(pmu, "device/numa_node", &text));
    *node = text && pms_parse_unsigned(text, &value) && value <= INT_MAX ? (int)value : -1;
    return NULL;
}

static void mark_unit(struct pms_placement *placement, const struct pms_partition *partition,
                      size_t unit)
{
    for (size_t i = 0; i < placement->layout.count; i++)
        placement->clue[i] = partition->unit_of[i] == unit;
}

static struct pms_error *from_user(struct pms_placement *placement, const struct pms_pmu *pmu,
                                   __attribute__((unused)) size_t reader)
{
    const struct pms_die_entry *entry = pms_die_map_find(placement->layout.user_map, pmu->name);
    if (!entry)
        return NULL;
    const struct pms_partition *dies;
    PMS_TRY(pms_placement_partition(placement, PMS_SCOPE_DIE, &dies));
    for (size_t i = 0; i < dies->count; i++)
        if (entry->socket < 0
                ? entry->die == (int)i
                : entry->socket == dies->items[i].socket && entry->die == dies->items[i].die)
            mark_unit(placement, dies, i);
    return NULL;
}

static bool has_one_reader_each(struct pms_placement *placement, const struct pms_pmu *pmu,
                                const struct pms_partition *partition)
{
    bool *seen = placement->clue, distinct = true;
    PMS_FOR_EACH (cpu, &pmu->cpus) {
        size_t at = pms_layout_find(&placement->layout, *cpu);
        if (at == PMS_NONE || partition->unit_of[at] == PMS_NONE)
            continue;
        distinct &= !seen[partition->unit_of[at]];
        seen[partition->unit_of[at]] = true;
    }
    memset(seen, 0, partition->count);
    return distinct && partition->count > 0;
}

/* A driver that lists several CPUs has a device for each socket, die or core, read from within. */
static struct pms_error *from_cpumask(struct pms_placement *placement, const struct pms_pmu *pmu,
                                      size_t reader)
{
    static const enum pms_scope_kind widest_first[] = {
        PMS_SCOPE_SOCKET,  PMS_SCOPE_DIE,  PMS_SCOPE_NODE, PMS_SCOPE_CACHE,
        PMS_SCOPE_CLUSTER, PMS_SCOPE_CORE, PMS_SCOPE_CPU,
    };
    uint64_t local = 0;
    if (pmu->cpus.count < 2)
        PMS_TRY(pms_catalog_rule_number(placement->layout.context->catalog, pmu,
                                        PMS_RULE_LOCAL_CPUMASK, &local));
    if (reader == PMS_NONE || (pmu->cpus.count < 2 && !local))
        return NULL;
    for (size_t i = 0; i < PMS_LENGTH(widest_first); i++) {
        const struct pms_partition *partition;
        PMS_TRY(pms_placement_partition(placement, widest_first[i], &partition));
        if (has_one_reader_each(placement, pmu, partition)) {
            mark_unit(placement, partition, partition->unit_of[reader]);
            break;
        }
    }
    return NULL;
}

static struct pms_error *from_node(struct pms_placement *placement, const struct pms_pmu *pmu,
                                   __attribute__((unused)) size_t reader)
{
    int node;
    PMS_TRY(pms_device_node(pmu, &node));
    for (size_t i = 0; i < placement->layout.count; i++)
        placement->clue[i] = placement->layout.items[i].node == node;
    return NULL;
}

static struct pms_error *from_associated_cpus(struct pms_placement *placement,
                                              const struct pms_pmu *pmu,
                                              __attribute__((unused)) size_t reader)
{
    const char *text;
    struct pms_cpuset cpus;
    PMS_TRY(pms_pmu_value(pmu, "associated_cpus", &text));
    PMS_TRY(pms_cpuset_parse(placement->layout.arena, text ? text : "", &cpus));
    for (size_t i = 0; i < placement->layout.count; i++)
        placement->clue[i] = pms_cpuset_has(cpus, placement->layout.items[i].cpu);
    return NULL;
}

/* A table knows the die within its package, but not the package. */
static struct pms_error *from_name(struct pms_placement *placement, const struct pms_pmu *pmu,
                                   __attribute__((unused)) size_t reader)
{
    const struct pms_rule *rule;
    PMS_TRY(pms_catalog_rule(placement->layout.context->catalog, pmu, PMS_RULE_DIE_BY_NAME, &rule));
    const struct pms_die_entry *entry = pms_die_map_find(rule->dies, pmu->name);
    for (size_t i = 0; entry && i < placement->layout.count; i++)
        placement->clue[i] = placement->layout.items[i].die == entry->die;
    return NULL;
}

/* Evidence that is absent, or that contradicts better evidence, changes nothing. */
static void narrow(struct pms_placement *placement)
{
    bool overlap = false;
    for (size_t i = 0; i < placement->layout.count; i++)
        overlap |= placement->near[i] && placement->clue[i];
    for (size_t i = 0; overlap && i < placement->layout.count; i++)
        placement->near[i] &= placement->clue[i];
}

static size_t only_unit(const struct pms_placement *placement,
                        const struct pms_partition *partition)
{
    size_t unit = PMS_NONE;
    for (size_t i = 0; i < placement->layout.count; i++) {
        if (!placement->near[i])
            continue;
        if (partition->unit_of[i] == PMS_NONE ||
            (unit != PMS_NONE && unit != partition->unit_of[i]))
            return PMS_NONE;
        unit = partition->unit_of[i];
    }
    return unit;
}

struct pms_error *pms_device_unit(struct pms_placement *placement, enum pms_scope_kind kind,
                                  const struct pms_pmu *pmu, int cpu, size_t *unit)
{
    static struct pms_error *(*const evidence[])(struct pms_placement *, const struct pms_pmu *,
                                                 size_t) = {
        from_user, from_cpumask, from_node, from_associated_cpus, from_name,
    };
    *unit = PMS_NONE;
    const struct pms_layout *layout = &placement->layout;
    const struct pms_die_entry *entry = pms_die_map_find(layout->user_map, pmu->name);
    if (entry && entry->die < 0)
        return NULL;
    const struct pms_partition *partition;
    PMS_TRY(pms_placement_partition(placement, kind, &partition));
    memset(placement->near, true, layout->count);
    for (size_t i = 0; i < PMS_LENGTH(evidence) && *unit == PMS_NONE; i++) {
        memset(placement->clue, false, layout->count);
        PMS_TRY(evidence[i](placement, pmu, pms_layout_find(layout, cpu)));
        narrow(placement);
        *unit = only_unit(placement, partition);
    }
    return NULL;
}
