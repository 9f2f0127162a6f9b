#include "sampling/record/features.h"

#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include "sampling/unwinder/unwinder.h"

/* perf ignores the end of a feature whose strings are padded to any other multiple. */
void pms_put_string(struct pms_text *out, const char *string)
{
    enum { MULTIPLE = 64 };
    size_t length = strlen(string), padding = MULTIPLE - length % MULTIPLE;
    pms_put_u32(out, (uint32_t)(length + padding));
    pms_text_add(out, string);
    pms_text_repeat(out, '\0', padding);
}

size_t pms_put_counter(struct pms_text *out)
{
    pms_put_u32(out, 0);
    return out->length - sizeof(uint32_t);
}

void pms_raise_counter(struct pms_text *out, size_t counter)
{
    uint32_t count;
    if (out->failed)
        return;
    memcpy(&count, out->bytes + counter, sizeof(count));
    count++;
    memcpy(out->bytes + counter, &count, sizeof(count));
}

/* The oldest that holds all that is set. */
static size_t recorded_attr_size(const struct pms_selection *selection)
{
    PMS_FOR_EACH (sampler, &selection->samplers)
        if (sampler->attr.newer.config3)
            return sizeof(sampler->attr.newer);
    return sizeof(selection->samplers.items->attr.newer.before);
}

static void put_attr(struct pms_text *out, const struct pms_selection *selection,
                     const struct pms_sampler *sampler, size_t size)
{
    union pms_attr attr = sampler->attr;
    if (selection->sampling.call_graph == PMS_CALL_GRAPH_UNWIND)
        pms_unwinder_describe(&attr.fields);
    attr.fields.size = (uint32_t)size;
    pms_text_append(out, &attr, size);
}

static void describe_events(struct pms_text *features, const struct pms_selection *selection,
                            bool brief)
{
    struct pms_text *out = &features[PMS_FEATURE_EVENT_DESCRIPTION];
    struct pms_text *groups = &features[PMS_FEATURE_GROUP_DESCRIPTION];
    size_t attr_size = recorded_attr_size(selection);
    pms_put_u32(out, (uint32_t)selection->samplers.count);
    pms_put_u32(out, (uint32_t)attr_size);
    for (size_t i = 0; i < selection->samplers.count; i++) {
        const struct pms_sampler *sampler = &selection->samplers.items[i];
        size_t ids = brief ? PMS_MIN(sampler->ids.count, 1) : sampler->ids.count;
        put_attr(out, selection, sampler, attr_size);
        pms_put_u32(out, (uint32_t)ids);
        pms_put_string(out, sampler->name);
        pms_text_append(out, sampler->ids.items, ids * sizeof(uint64_t));
        /* This feature has no contents, but readers skip one of no length. */
        if (sampler->attr.fields.branch_sample_type && selection->sampling.branch_filter &&
            !features[PMS_FEATURE_BRANCH_STACK].length)
            pms_put_u64(&features[PMS_FEATURE_BRANCH_STACK], 0);
        size_t members = pms_selection_group_size(selection, i);
        if (members > 1) {
            pms_raise_counter(groups, groups->length ? 0 : pms_put_counter(groups));
            pms_put_string(groups, "{anon_group}");
            pms_put_u32(groups, (uint32_t)i);
            pms_put_u32(groups, (uint32_t)members);
        }
    }
}

static void describe_host(struct pms_text *features, const char *const *command_line)
{
    struct utsname host;
    struct sysinfo system;
    if (uname(&host) == 0) {
        pms_put_string(&features[PMS_FEATURE_HOSTNAME], host.nodename);
        pms_put_string(&features[PMS_FEATURE_OS_RELEASE], host.release);
        pms_put_string(&features[PMS_FEATURE_ARCH], host.machine);
    }
    if (sysinfo(&system) == 0)
        pms_put_u64(&features[PMS_FEATURE_TOTAL_MEMORY],
                    (uint64_t)system.totalram * system.mem_unit / 1024);
    pms_put_string(&features[PMS_FEATURE_VERSION], "pmuscope " PMS_VERSION);
    struct pms_text *words = &features[PMS_FEATURE_COMMAND_LINE];
    for (size_t counter = pms_put_counter(words); *command_line; pms_raise_counter(words, counter))
        pms_put_string(words, *command_line++);
}

struct pms_error *pms_preamble_describe(struct pms_preamble *preamble,
                                        const struct pms_selection *selection,
                                        const char *const *command_line, bool brief)
{
    preamble->attr_size = recorded_attr_size(selection);
    PMS_FOR_EACH (sampler, &selection->samplers) {
        put_attr(&preamble->attrs, selection, sampler, preamble->attr_size);
        PMS_TRY(pms_vector_push(&preamble->events,
                                (struct pms_event_ids){sampler->ids.items, sampler->ids.count}));
    }
    PMS_TRY(pms_text_check(&preamble->attrs));
    struct pms_features *features = &preamble->features;
    describe_host(features->bytes, command_line);
    describe_events(features->bytes, selection, brief);
    PMS_TRY(pms_describe_hardware(features, selection));
    return pms_describe_tracepoints(&features->bytes[PMS_FEATURE_TRACING_DATA], selection);
}
