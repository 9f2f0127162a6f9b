#include "record/features.h"

#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/parse.h"
#include "machine/topology.h"

struct describer {
    struct pms_text *features;
    struct pms_machine *machine;
    struct pms_arena arena;
};

static void release_describer(struct describer *describer)
{
    pms_arena_release(&describer->arena);
}

static void put_string(struct pms_text *out, const char *string)
{
    pms_put_u32(out, (uint32_t)(strlen(string) / 8 + 1) * 8);
    pms_put_padded(out, string);
}

/* A count that is raised as its items are appended. */
static size_t put_counter(struct pms_text *out)
{
    pms_put_u32(out, 0);
    return out->length - sizeof(uint32_t);
}

static void raise_counter(struct pms_text *out, size_t counter)
{
    uint32_t count;
    if (out->failed)
        return;
    memcpy(&count, out->bytes + counter, sizeof(count));
    count++;
    memcpy(out->bytes + counter, &count, sizeof(count));
}

static void put_cpus(struct pms_text *out, struct pms_cpuset cpus)
{
    PMS_SCOPED(pms_text_release) struct pms_text list = {0};
    pms_cpuset_format(cpus, &list);
    put_string(out, pms_text_string(&list));
    out->failed |= list.failed;
}

size_t pms_recorded_attr_size(const struct pms_selection *selection)
{
    PMS_FOR_EACH (sampler, &selection->samplers)
        if (sampler->attr.newer.config3)
            return sizeof(sampler->attr.newer);
    return sizeof(selection->samplers.items->attr.newer.before);
}

void pms_put_attr(struct pms_text *out, const struct pms_sampler *sampler, size_t size)
{
    union pms_attr attr = sampler->attr;
    attr.fields.size = (uint32_t)size;
    pms_text_append(out, &attr, size);
}

static void describe_events(struct pms_text *features, const struct pms_selection *selection,
                            bool brief)
{
    struct pms_text *out = &features[PMS_FEATURE_EVENT_DESCRIPTION];
    struct pms_text *groups = &features[PMS_FEATURE_GROUP_DESCRIPTION];
    size_t attr_size = pms_recorded_attr_size(selection);
    pms_put_u32(out, (uint32_t)selection->samplers.count);
    pms_put_u32(out, (uint32_t)attr_size);
    for (size_t i = 0; i < selection->samplers.count; i++) {
        const struct pms_sampler *sampler = &selection->samplers.items[i];
        size_t ids = brief ? PMS_MIN(sampler->ids.count, 1) : sampler->ids.count;
        pms_put_attr(out, sampler, attr_size);
        pms_put_u32(out, (uint32_t)ids);
        put_string(out, sampler->name);
        pms_text_append(out, sampler->ids.items, ids * sizeof(uint64_t));
        /* This feature has no contents, but readers skip one of no length. */
        if (sampler->attr.fields.branch_sample_type && selection->sampling.branch_filter &&
            !features[PMS_FEATURE_BRANCH_STACK].length)
            pms_put_u64(&features[PMS_FEATURE_BRANCH_STACK], 0);
        size_t members = pms_selection_group_size(selection, i);
        if (members > 1) {
            raise_counter(groups, groups->length ? 0 : put_counter(groups));
            put_string(groups, "{anon_group}");
            pms_put_u32(groups, (uint32_t)i);
            pms_put_u32(groups, (uint32_t)members);
        }
    }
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
        put_string(&describer->features[PMS_FEATURE_CPUID], id);

    /* The whole file takes milliseconds on a large machine. */
    char start[1024] = "";
    PMS_CLOSED int fd = open("/proc/cpuinfo", O_RDONLY | O_CLOEXEC);
    const char *name = fd >= 0 && read(fd, start, sizeof(start) - 1) > 0
                           ? PMS_NEED(labelled(arena, start, "model name"))
                           : "";
    if (*name)
        put_string(&describer->features[PMS_FEATURE_CPU_DESCRIPTION], name);
    return NULL;
}

static void describe_host(struct pms_text *features, const char *const *command_line)
{
    struct utsname host;
    struct sysinfo system;
    if (uname(&host) == 0) {
        put_string(&features[PMS_FEATURE_HOSTNAME], host.nodename);
        put_string(&features[PMS_FEATURE_OS_RELEASE], host.release);
        put_string(&features[PMS_FEATURE_ARCH], host.machine);
    }
    if (sysinfo(&system) == 0)
        pms_put_u64(&features[PMS_FEATURE_TOTAL_MEMORY],
                    (uint64_t)system.totalram * system.mem_unit / 1024);
    put_string(&features[PMS_FEATURE_VERSION], "pmuscope " PMS_VERSION);
    struct pms_text *words = &features[PMS_FEATURE_COMMAND_LINE];
    for (size_t counter = put_counter(words); *command_line; raise_counter(words, counter))
        put_string(words, *command_line++);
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
    size_t count = topology->cpus.count, counter = put_counter(out);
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
        raise_counter(out, counter);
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
        PMS_NEED(
            pms_arena_printf(&describer->arena, "sys/devices/system/node/node%d/%s", node, file)),
        value);
}

static struct pms_error *describe_nodes(struct describer *describer)
{
    struct pms_text *out = &describer->features[PMS_FEATURE_NUMA_TOPOLOGY];
    const char *list;
    struct pms_cpuset nodes;
    PMS_TRY(pms_machine_value(describer->machine, "sys/devices/system/node/online", &list));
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
        put_string(out, cpus ?: "");
    }
    return NULL;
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
        raise_counter(out, out->length ? 0 : put_counter(out));
        pms_put_u32(out, pmu->type);
        put_string(out, pmu->name);
    }
    const struct pms_pmus *cores;
    PMS_TRY(pms_machine_core_pmus(describer->machine, &cores));
    if (cores->count == 1)
        return NULL;
    out = &describer->features[PMS_FEATURE_HYBRID_TOPOLOGY];
    pms_put_u32(out, (uint32_t)cores->count);
    PMS_FOR_EACH (core, cores) {
        put_string(out, (*core)->name);
        put_cpus(out, (*core)->cpus);
    }
    return NULL;
}

struct pms_error *pms_features_describe(struct pms_features *features,
                                        const struct pms_selection *selection,
                                        const char *const *command_line, bool brief)
{
    PMS_SCOPED(release_describer)
    struct describer describer = {features->bytes, selection->events.context->machine};
    describe_host(features->bytes, command_line);
    describe_events(features->bytes, selection, brief);
    PMS_TRY(describe_cpu(&describer));
    PMS_TRY(describe_topology(&describer));
    PMS_TRY(describe_nodes(&describer));
    PMS_TRY(describe_pmus(&describer));
    return pms_describe_tracepoints(&features->bytes[PMS_FEATURE_TRACING_DATA], selection);
}

struct pms_error *pms_features_check(const struct pms_features *features)
{
    for (size_t i = 0; i < PMS_KNOWN_FEATURES; i++)
        PMS_TRY(pms_text_check(&features->bytes[i]));
    return NULL;
}

void pms_features_release(struct pms_features *features)
{
    for (size_t i = 0; i < PMS_KNOWN_FEATURES; i++)
        pms_text_release(&features->bytes[i]);
}
