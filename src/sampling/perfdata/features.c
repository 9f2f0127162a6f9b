#include "sampling/perfdata/features.h"

/* What every section's reader is given. */
struct section {
    struct pms_perfdata_header *header;
    struct pms_arena *arena;
    struct pms_cursor *bytes;
};

static struct pms_error *take_padded(const struct section *from, size_t size, const char **string)
{
    const char *bytes = pms_cursor_take(from->bytes, size, 1);
    *string = bytes ? PMS_NEED(pms_arena_strndup(from->arena, bytes, strnlen(bytes, size))) : "";
    return NULL;
}

static struct pms_error *take_string(const struct section *from, const char **string)
{
    return take_padded(from, pms_cursor_u32(from->bytes), string);
}

/* Counts down the items of a list, and stops early at the end of the bytes. */
static bool another(const struct section *from, uint32_t *count)
{
    return !from->bytes->overrun && (*count)--;
}

static struct pms_error *take_strings(const struct section *from, struct pms_strings *strings)
{
    for (uint32_t count = pms_cursor_u32(from->bytes); another(from, &count);) {
        const char *string;
        PMS_TRY(take_string(from, &string));
        PMS_TRY(pms_vector_push(strings, string));
    }
    return NULL;
}

static struct pms_error *read_build_ids(const struct section *from)
{
    while (from->bytes->left) {
        struct pms_build_id_record record;
        const void *bytes = pms_cursor_take(from->bytes, 1, sizeof(record));
        if (!bytes)
            break;
        memcpy(&record, bytes, sizeof(record));
        unsigned mode = record.header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
        bool sized = record.header.misc & PMS_MISC_BUILD_ID_SIZE;
        struct pms_recorded_build_id entry = {
            .size = sized ? PMS_MIN(record.id_size, sizeof(record.id)) : sizeof(record.id),
            .kernel = mode == PERF_RECORD_MISC_KERNEL,
        };
        memcpy(entry.id, record.id, entry.size);
        PMS_TRY(take_padded(from, record.header.size - sizeof(record), &entry.path));
        if (mode != PERF_RECORD_MISC_GUEST_KERNEL && mode != PERF_RECORD_MISC_GUEST_USER)
            PMS_TRY(pms_vector_push(&from->header->build_ids, entry));
    }
    return NULL;
}

static struct pms_error *read_event_names(const struct section *from)
{
    uint32_t count = pms_cursor_u32(from->bytes), attr_size = pms_cursor_u32(from->bytes);
    for (size_t event = 0; another(from, &count); event++) {
        pms_cursor_take(from->bytes, 1, attr_size);
        uint32_t id_count = pms_cursor_u32(from->bytes);
        const char *name;
        PMS_TRY(take_string(from, &name));
        pms_cursor_take(from->bytes, id_count, sizeof(uint64_t));
        if (event < from->header->events.count)
            from->header->events.items[event].name = name;
    }
    return NULL;
}

static struct pms_error *read_groups(const struct section *from)
{
    size_t events = from->header->events.count, next = 0;
    for (uint32_t count = pms_cursor_u32(from->bytes); another(from, &count);) {
        const char *name;
        PMS_TRY(take_string(from, &name));
        size_t leader = pms_cursor_u32(from->bytes), members = pms_cursor_u32(from->bytes);
        for (next = PMS_MAX(next, leader); next < events && next < leader + members; next++) {
            struct pms_recorded_event *event = &from->header->events.items[next];
            event->leader = leader;
            event->group_name = pms_equal(name, "{anon_group}") ? NULL : name;
        }
    }
    return NULL;
}

static struct pms_error *read_nodes(const struct section *from)
{
    for (uint32_t count = pms_cursor_u32(from->bytes); another(from, &count);) {
        struct pms_recorded_node node = {.number = pms_cursor_u32(from->bytes)};
        node.total_kib = pms_cursor_u64(from->bytes);
        node.free_kib = pms_cursor_u64(from->bytes);
        const char *cpus;
        PMS_TRY(take_string(from, &cpus));
        struct pms_error *error = pms_cpuset_parse(from->arena, cpus, &node.cpus);
        if (error && pms_error_code(error) == PMS_ERROR_NO_MEMORY)
            return error;
        from->bytes->overrun |= error || from->header->nodes.count == PMS_MAX_NODES;
        pms_error_free(error);
        if (!from->bytes->overrun)
            PMS_TRY(pms_vector_push(&from->header->nodes, node));
    }
    return NULL;
}

static struct pms_error *read_pmus(const struct section *from)
{
    for (uint32_t count = pms_cursor_u32(from->bytes); another(from, &count);) {
        struct pms_recorded_pmu pmu = {.type = pms_cursor_u32(from->bytes)};
        PMS_TRY(take_string(from, &pmu.name));
        PMS_TRY(pms_vector_push(&from->header->pmus, pmu));
    }
    return NULL;
}

bool pms_feature_is_read(uint64_t feature)
{
    return (feature >= PMS_FEATURE_TRACING_DATA && feature <= PMS_FEATURE_GROUP_DESCRIPTION) ||
           feature == PMS_FEATURE_SAMPLE_TIME || feature == PMS_FEATURE_JIT_FILES ||
           feature == PMS_FEATURE_EARLY_SAMPLES;
}

struct pms_error *pms_feature_read(struct pms_perfdata_header *header, struct pms_arena *arena,
                                   uint64_t feature, struct pms_cursor *section)
{
    const struct section from = {header, arena, section};
    /* Recorders leave a section empty when they have nothing to put in it. */
    if (!section->left)
        return NULL;
    switch (feature) {
    case PMS_FEATURE_TRACING_DATA:
        header->tracing_data = PMS_NEED(pms_arena_copy(arena, section->at, section->left, 1));
        header->tracing_size = section->left;
        return NULL;
    case PMS_FEATURE_BUILD_ID:
        return read_build_ids(&from);
    case PMS_FEATURE_HOSTNAME:
        return take_string(&from, &header->hostname);
    case PMS_FEATURE_OS_RELEASE:
        return take_string(&from, &header->os_release);
    case PMS_FEATURE_VERSION:
        return take_string(&from, &header->recorder_version);
    case PMS_FEATURE_ARCH:
        return take_string(&from, &header->arch);
    case PMS_FEATURE_CPU_COUNT:
        header->cpus_available = pms_cursor_u32(section);
        header->cpus_online = pms_cursor_u32(section);
        return NULL;
    case PMS_FEATURE_CPU_DESCRIPTION:
        return take_string(&from, &header->cpu_description);
    case PMS_FEATURE_CPUID:
        return take_string(&from, &header->cpuid);
    case PMS_FEATURE_TOTAL_MEMORY:
        header->memory_kib = pms_cursor_u64(section);
        return NULL;
    case PMS_FEATURE_COMMAND_LINE:
        return take_strings(&from, &header->command_line);
    case PMS_FEATURE_EVENT_DESCRIPTION:
        return read_event_names(&from);
    case PMS_FEATURE_CPU_TOPOLOGY:
        PMS_TRY(take_strings(&from, &header->socket_cpus));
        return take_strings(&from, &header->core_cpus);
    case PMS_FEATURE_NUMA_TOPOLOGY:
        return read_nodes(&from);
    case PMS_FEATURE_PMU_MAPPINGS:
        return read_pmus(&from);
    case PMS_FEATURE_GROUP_DESCRIPTION:
        return read_groups(&from);
    case PMS_FEATURE_JIT_FILES:
        /* The symbols point into it, so a pipe may not add to it. */
        pms_text_append(&header->jit_files, section->at, header->pipe ? 0 : section->left);
        return pms_text_check(&header->jit_files);
    case PMS_FEATURE_EARLY_SAMPLES:
        /* A pipe tells too late for a reader to follow its switches. */
        header->early_samples = header->pipe ? 0 : pms_cursor_u64(section);
        return NULL;
    case PMS_FEATURE_SAMPLE_TIME:
        header->first_time = pms_cursor_u64(section);
        header->last_time = pms_cursor_u64(section);
        return NULL;
    default:
        return NULL;
    }
}

struct pms_error *pms_event_types_read(struct pms_perfdata_header *header, struct pms_arena *arena,
                                       struct pms_cursor *section)
{
    enum { NAME_SIZE = 64 };
    const struct section from = {header, arena, section};
    for (size_t i = 0; section->left && i < header->events.count; i++) {
        uint64_t config = pms_cursor_u64(section);
        const char *name;
        PMS_TRY(take_padded(&from, PMS_MIN(section->left, NAME_SIZE), &name));
        PMS_FOR_EACH (event, &header->events)
            if (!event->name && event->attr.type == PERF_TYPE_TRACEPOINT &&
                event->attr.config == config)
                event->name = name;
    }
    return NULL;
}

void pms_perfdata_header_release(struct pms_perfdata_header *header)
{
    pms_vector_release(&header->events);
    pms_vector_release(&header->command_line);
    pms_vector_release(&header->socket_cpus);
    pms_vector_release(&header->core_cpus);
    pms_vector_release(&header->nodes);
    pms_vector_release(&header->pmus);
    pms_vector_release(&header->build_ids);
    pms_text_release(&header->digest);
    pms_text_release(&header->jit_files);
}
