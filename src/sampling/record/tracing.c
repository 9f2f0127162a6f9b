/* The formats of tracepoints, in the layout that trace-cmd introduced and perf adopted. */
#include "base/map.h"
#include "hardware/event/tracepoints.h"
#include "sampling/record/features.h"
#include "sampling/symbols/optional.h"

#define TRACING_MAGIC "\027\010\104tracing0.6"

struct tracing {
    struct pms_text *out;
    struct pms_machine *machine;
    const char *folder;
    struct pms_tracepoints used, candidates;
    struct pms_arena arena;
};

static void release_tracing(struct tracing *tracing)
{
    pms_vector_release(&tracing->used);
    pms_vector_release(&tracing->candidates);
    pms_arena_release(&tracing->arena);
}

/* Adds the tracepoint with that id, if the globs match it. */
static struct pms_error *use_matching(struct tracing *tracing, const char *system, const char *name,
                                      uint64_t wanted, bool *found)
{
    tracing->candidates.count = 0;
    PMS_TRY(pms_tracepoints_match(tracing->machine, system, name, &tracing->candidates));
    PMS_FOR_EACH (candidate, &tracing->candidates) {
        int64_t id;
        PMS_TRY(pms_tracepoint_id(tracing->machine, *candidate, &id));
        *found = (uint64_t)id == wanted;
        if (*found)
            return pms_vector_push(&tracing->used, *candidate);
    }
    return NULL;
}

/* Its name usually leads to it; one that was renamed or given by number takes a search. */
static struct pms_error *use(struct tracing *tracing, const struct pms_sampler *sampler)
{
    char *rest = PMS_NEED(pms_arena_strdup(&tracing->arena, sampler->name));
    const char *system = strsep(&rest, ":"), *name = strsep(&rest, ":/@");
    bool found = false;
    if (name)
        PMS_TRY(pms_unless_mishap(
            use_matching(tracing, system, name, sampler->attr.fields.config, &found)));
    if (!found)
        PMS_TRY(use_matching(tracing, "*", "*", sampler->attr.fields.config, &found));
    return found
               ? NULL
               : pms_error_new(PMS_ERROR_NOT_FOUND, "tracefs does not describe %s", sampler->name);
}

/* The size is written in `width` bytes, and the contents follow. */
static struct pms_error *put_file(struct tracing *tracing, const char *name, size_t width)
{
    const char *text = NULL;
    PMS_TRY(pms_unless_mishap(pms_machine_value(
        tracing->machine,
        PMS_NEED(pms_arena_printf(&tracing->arena, "%s/%s", tracing->folder, name)), &text)));
    size_t size = text && *text ? strlen(text) + 1 : 0;
    if (width == sizeof(uint64_t))
        pms_put_u64(tracing->out, size);
    else
        pms_put_u32(tracing->out, (uint32_t)size);
    if (size)
        pms_text_printf(tracing->out, "%s\n", text);
    return NULL;
}

static struct pms_error *put_formats(struct tracing *tracing)
{
    pms_put_u32(tracing->out, 0); /* ftrace's own events need no section apart */
    pms_put_u32(tracing->out, (uint32_t)tracing->used.count);
    PMS_FOR_EACH (tracepoint, &tracing->used) {
        pms_text_append(tracing->out, tracepoint->system, strlen(tracepoint->system) + 1);
        pms_put_u32(tracing->out, 1);
        PMS_TRY(put_file(tracing,
                         PMS_NEED(pms_arena_printf(&tracing->arena, "%s/%s/format",
                                                   tracepoint->system, tracepoint->name)),
                         sizeof(uint64_t)));
    }
    return NULL;
}

struct pms_error *pms_describe_tracepoints(struct pms_text *out,
                                           const struct pms_selection *selection)
{
    PMS_SCOPED(release_tracing) struct tracing tracing = {out, selection->events.context->machine};
    PMS_SCOPED(pms_map_release) struct pms_map seen = {0};
    PMS_FOR_EACH (sampler, &selection->samplers) {
        const struct perf_event_attr *attr = &sampler->attr.fields;
        if (attr->type == PERF_TYPE_TRACEPOINT && pms_map_get(&seen, attr->config) == PMS_NONE) {
            PMS_TRY(pms_map_put(&seen, attr->config, 0));
            PMS_TRY(use(&tracing, sampler));
        }
    }
    if (!tracing.used.count)
        return NULL;
    PMS_TRY(pms_tracepoint_folder(tracing.machine, &tracing.folder));
    pms_text_append(out, TRACING_MAGIC, sizeof(TRACING_MAGIC));
    pms_text_char(out, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    pms_text_char(out, sizeof(long));
    pms_put_u32(out, (uint32_t)getpagesize());
    static const char *const headers[] = {"header_page", "header_event"};
    for (size_t i = 0; i < PMS_LENGTH(headers); i++) {
        pms_text_append(out, headers[i], strlen(headers[i]) + 1);
        PMS_TRY(put_file(&tracing, headers[i], sizeof(uint64_t)));
    }
    PMS_TRY(put_formats(&tracing));
    pms_put_u32(out, 0); /* kallsyms */
    PMS_TRY(put_file(&tracing, "../printk_formats", sizeof(uint32_t)));
    pms_put_u64(out, 0); /* the names of processes */
    return NULL;
}
