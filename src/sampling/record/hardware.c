/* The features that describe the processor, its topology, the memory and the PMUs. */
#include <sys/sysinfo.h>

#include "base/file.h"
#include "base/parse.h"
#include "hardware/machine/topology.h"
#include "sampling/record/features.h"

#define NODE_FOLDER "sys/devices/system/node"

struct describer {
    struct pms_text *features;
    struct pms_machine *machine;
    struct pms_arena arena;
};

static void release_describer(struct describer *describer)
{
    pms_arena_release(&describer->arena);
}

static void put_cpus(struct pms_text *out, struct pms_cpuset cpus)
{
    PMS_SCOPED(pms_text_release) struct pms_text list = {0};
    pms_cpuset_format(cpus, &list);
    pms_put_string(out, pms_text_string(&list));
    out->failed |= list.failed;
}

/* The text after `key` and its colon, in /proc/cpuinfo or a meminfo; "" when absent. */
static const char *labelled(struct pms_arena *arena, const char *text, const char *key)
{
    const char *at = text ? strstr(text, key) : NULL;
    if (!at)
        return "";
    at += strlen(key);
    at += strspn(at, ": \t");
    return pms_arena_strndup(arena, at, strcspn(at, "\n"));
}

/* perf spells "GenuineIntel-6-8F-8" as "GenuineIntel,6,143,8" here. */
static struct pms_error *describe_cpu(struct describer *describer)
{
    struct pms_arena *arena = &describer->arena;
    const char *id;
    PMS_TRY(pms_machine_cpu_id(describer->machine, -1, &id));
    PMS_SCOPED(pms_vector_release) struct pms_strings parts = {0};
    PMS_TRY(pms_split(arena, id, "-", &parts));
    uint64_t model, stepping;
    if (parts.count == 4 && pms_parse_hex(parts.items[2], &model) &&
        pms_parse_hex(parts.items[3], &stepping))
        id = PMS_NEED(pms_arena_printf(arena, "%s,%s,%u,%u", parts.items[0], parts.items[1],
                                       (unsigned)model, (unsigned)stepping));
    if (*id)
        pms_put_string(&describer->features[PMS_FEATURE_CPUID], id);

    /* The whole file takes milliseconds on a large machine. */
    char start[1024] = "";
    PMS_CLOSED int fd = open("/proc/cpuinfo", O_RDONLY | O_CLOEXEC);
    const char *name = fd >= 0 && read(fd, start, sizeof(start) - 1) > 0
                           ? PMS_NEED(labelled(arena, start, "model name"))
                           : "";
    if (*name)
        pms_put_string(&describer->features[PMS_FEATURE_CPU_DESCRIPTION], name);
    return NULL;
}

enum level { SOCKET, CORE, DIE };

static bool are_together(const struct pms_cpu_place *a, const struct pms_cpu_place *b,
                         enum level level)
{
    if (level == CORE)
        return a->first_sibling == b->first_sibling;
    return a->socket == b->socket && (level == SOCKET || a->die == b->die);
}

/* A CPU list for each socket, core or die. */
static struct pms_error *put_domains(struct describer *describer,
                                     const struct pms_topology *topology, enum level level)
{
    struct pms_text *out = &describer->features[PMS_FEATURE_CPU_TOPOLOGY];
    size_t count = topology->cpus.count, counter = pms_put_counter(out);
    int *members = PMS_NEED(pms_arena_new(&describer->arena, int, count));
    bool *listed = PMS_NEED(pms_arena_new(&describer->arena, bool, count));
    for (size_t first = 0; first < count; first++) {
        if (listed[first])
            continue;
        struct pms_cpuset domain = {members};
        for (size_t i = first; i < count; i++) {
            if (are_together(&topology->cpus.items[first], &topology->cpus.items[i], level)) {
                members[domain.count++] = topology->cpus.items[i].cpu;
                listed[i] = true;
            }
        }
        put_cpus(out, domain);
        pms_raise_counter(out, counter);
    }
    return NULL;
}

static struct pms_error *describe_topology(struct describer *describer)
{
    const struct pms_topology *topology;
    PMS_TRY(pms_machine_topology(describer->machine, &topology));
    int slots = topology->cpus.count ? pms_vector_last(&topology->cpus)->cpu + 1 : 0;
    slots = PMS_MAX(slots, get_nprocs_conf());
    pms_put_u32(&describer->features[PMS_FEATURE_CPU_COUNT], (uint32_t)slots);
    pms_put_u32(&describer->features[PMS_FEATURE_CPU_COUNT], (uint32_t)topology->cpus.count);

    struct pms_text *out = &describer->features[PMS_FEATURE_CPU_TOPOLOGY];
    static const struct pms_cpu_place offline = {-1, -1, -1, -1, -1, -1, -1};
    PMS_TRY(put_domains(describer, topology, SOCKET));
    PMS_TRY(put_domains(describer, topology, CORE));
    for (int cpu = 0; cpu < slots; cpu++) {
        const struct pms_cpu_place *place = pms_topology_find(topology, cpu) ?: &offline;
        pms_put_u32(out, (uint32_t)place->core);
        pms_put_u32(out, (uint32_t)place->socket);
    }
    PMS_TRY(put_domains(describer, topology, DIE));
    for (int cpu = 0; cpu < slots; cpu++)
        pms_put_u32(out, (uint32_t)(pms_topology_find(topology, cpu) ?: &offline)->die);
    return NULL;
}

static struct pms_error *node_value(struct describer *describer, int node, const char *file,
                                    const char **value)
{
    return pms_machine_value(
        describer->machine,
        PMS_NEED(pms_arena_printf(&describer->arena, NODE_FOLDER "/node%d/%s", node, file)), value);
}

/* A node's memory, as a bitmap of blocks. */
static struct pms_error *put_blocks(struct describer *describer, int node)
{
    PMS_SCOPED(pms_vector_release) struct pms_strings names = {0};
    PMS_SCOPED(pms_vector_release) PMS_VECTOR(uint64_t) bitmap = {0};
    PMS_TRY(pms_folder_list(
        &describer->arena, AT_FDCWD,
        PMS_NEED(pms_arena_printf(&describer->arena, "/" NODE_FOLDER "/node%d", node)), &names));
    PMS_FOR_EACH (name, &names) {
        uint64_t block;
        if (!pms_starts_with(*name, "memory") ||
            !pms_parse_unsigned(*name + strlen("memory"), &block))
            continue;
        PMS_TRY(pms_vector_resize(&bitmap, PMS_MAX(bitmap.count, block / 64 + 1)));
        bitmap.items[block / 64] |= UINT64_C(1) << block % 64;
    }
    struct pms_text *out = &describer->features[PMS_FEATURE_MEMORY_TOPOLOGY];
    const uint64_t words[] = {(uint64_t)node, bitmap.count * 64, bitmap.count * 64};
    pms_text_append(out, words, sizeof(words));
    pms_text_append(out, bitmap.items, bitmap.count * sizeof(*bitmap.items));
    return NULL;
}

/* Lets readers tell the node of a physical address. */
static struct pms_error *describe_memory(struct describer *describer, struct pms_cpuset nodes)
{
    const char *text;
    uint64_t block_size;
    PMS_TRY(
        pms_machine_value(describer->machine, "sys/devices/system/memory/block_size_bytes", &text));
    if (!text || !pms_parse_hex(text, &block_size))
        return NULL;
    const uint64_t version = 1, words[] = {version, block_size, nodes.count};
    pms_text_append(&describer->features[PMS_FEATURE_MEMORY_TOPOLOGY], words, sizeof(words));
    PMS_FOR_EACH (node, &nodes)
        PMS_TRY(put_blocks(describer, *node));
    return NULL;
}

static struct pms_error *describe_nodes(struct describer *describer, bool with_memory)
{
    struct pms_text *out = &describer->features[PMS_FEATURE_NUMA_TOPOLOGY];
    const char *list;
    struct pms_cpuset nodes;
    PMS_TRY(pms_machine_value(describer->machine, NODE_FOLDER "/online", &list));
    if (!list)
        return NULL;
    PMS_TRY(pms_cpuset_parse(&describer->arena, list, &nodes));
    pms_put_u32(out, (uint32_t)nodes.count);
    PMS_FOR_EACH (node, &nodes) {
        const char *memory, *cpus;
        PMS_TRY(node_value(describer, *node, "meminfo", &memory));
        PMS_TRY(node_value(describer, *node, "cpulist", &cpus));
        pms_put_u32(out, (uint32_t)*node);
        pms_put_u64(out,
                    strtoull(PMS_NEED(labelled(&describer->arena, memory, "MemTotal")), NULL, 10));
        pms_put_u64(out,
                    strtoull(PMS_NEED(labelled(&describer->arena, memory, "MemFree")), NULL, 10));
        pms_put_string(out, cpus ?: "");
    }
    return with_memory ? describe_memory(describer, nodes) : NULL;
}

static struct pms_error *describe_pmus(struct describer *describer)
{
    struct pms_text *out = &describer->features[PMS_FEATURE_PMU_MAPPINGS];
    const struct pms_strings *names;
    PMS_TRY(pms_machine_pmu_names(describer->machine, &names));
    PMS_FOR_EACH (name, names) {
        const struct pms_pmu *pmu;
        PMS_TRY(pms_machine_pmu(describer->machine, *name, &pmu));
        if (!pmu)
            continue;
        pms_raise_counter(out, out->length ? 0 : pms_put_counter(out));
        pms_put_u32(out, pmu->type);
        pms_put_string(out, pmu->name);
    }
    const struct pms_pmus *cores;
    PMS_TRY(pms_machine_core_pmus(describer->machine, &cores));
    if (cores->count == 1)
        return NULL;
    out = &describer->features[PMS_FEATURE_HYBRID_TOPOLOGY];
    pms_put_u32(out, (uint32_t)cores->count);
    PMS_FOR_EACH (core, cores) {
        pms_put_string(out, (*core)->name);
        put_cpus(out, (*core)->cpus);
    }
    return NULL;
}

struct pms_error *pms_describe_hardware(struct pms_features *features,
                                        const struct pms_selection *selection)
{
    PMS_SCOPED(release_describer)
    struct describer describer = {features->bytes, selection->events.context->machine};
    PMS_TRY(describe_cpu(&describer));
    PMS_TRY(describe_topology(&describer));
    PMS_TRY(describe_nodes(&describer, selection->sampling.fields &
                                           (PERF_SAMPLE_ADDR | PERF_SAMPLE_PHYS_ADDR)));
    return describe_pmus(&describer);
}
