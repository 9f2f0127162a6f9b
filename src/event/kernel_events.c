/* What the kernel counts without a PMU: software events, breakpoints and tracepoints. */
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>

#include "base/parse.h"
#include "event/resolver.h"
#include "event/tracepoints.h"

static struct pms_error *finish(struct pms_resolver *resolver, const char *pmu,
                                struct pms_event event, struct pms_encoding encoding)
{
    PMS_SCOPED(pms_draft_release) struct pms_draft draft = {.event = event};
    PMS_TRY(pms_machine_pmu(resolver->machine, pmu, &encoding.pmu));
    encoding.type = encoding.pmu->type;
    PMS_TRY(pms_terms_apply(resolver, &(struct pms_definition){0}, resolver->terms, &encoding));
    encoding.native_config = encoding.config[0];
    encoding.native_known = true;
    PMS_TRY(pms_vector_push(&draft.encodings, encoding));
    return pms_draft_finish(resolver, &draft);
}

struct pms_error *pms_resolve_software(struct pms_resolver *resolver,
                                       const struct pms_generic_event *generic)
{
    bool clock =
        generic->config == PERF_COUNT_SW_CPU_CLOCK || generic->config == PERF_COUNT_SW_TASK_CLOCK;
    return finish(resolver, "software",
                  (struct pms_event){.generic = generic->name, .unit = clock ? "msec" : ""},
                  (struct pms_encoding){.config = {generic->config}, .scale = clock ? 1e-6 : 1});
}

struct pms_error *pms_resolve_breakpoint(struct pms_resolver *resolver)
{
    const struct pms_written_event *written = resolver->written;
    const char *access = written->access.text ? written->access.text : "rw";
    struct pms_encoding encoding = {
        .breakpoint_type = (strchr(access, 'r') ? HW_BREAKPOINT_R : 0) |
                           (strchr(access, 'w') ? HW_BREAKPOINT_W : 0) |
                           (strchr(access, 'x') ? HW_BREAKPOINT_X : 0),
        .table_period = 1,
        .scale = 1,
    };
    uint64_t *address = &encoding.config[1], *length = &encoding.config[2];
    bool executes = encoding.breakpoint_type & HW_BREAKPOINT_X;
    if (!pms_parse_unsigned(written->second.text, address))
        return pms_invalid(resolver, written->second.at,
                           "'%.60s' is not an address, such as 0x601040", written->second.text);
    if (executes && encoding.breakpoint_type != HW_BREAKPOINT_X)
        return pms_invalid(resolver, written->access.at,
                           "a breakpoint watches data (r, w) or execution (x), not both");
    *length = executes ? sizeof(long) : HW_BREAKPOINT_LEN_4;
    if (written->length.text && (!pms_parse_unsigned(written->length.text, length) || !*length))
        return pms_invalid(resolver, written->length.at,
                           "'%.60s' is not a length in bytes, such as 8", written->length.text);
    return finish(resolver, "breakpoint", (struct pms_event){0}, encoding);
}

static struct pms_error *add_tracepoint(struct pms_resolver *resolver, const char *name, int64_t id)
{
    return finish(resolver, "tracepoint", (struct pms_event){.name = name},
                  (struct pms_encoding){.config = {(uint64_t)id}, .table_period = 1, .scale = 1});
}

static struct pms_error *add_matches(struct pms_resolver *resolver, bool glob)
{
    const struct pms_written_event *written = resolver->written;
    PMS_SCOPED(pms_vector_release) struct pms_tracepoints found = {0};
    PMS_TRY(
        pms_tracepoints_match(resolver->machine, written->head.text, written->second.text, &found));
    PMS_FOR_EACH (tracepoint, &found) {
        int64_t id;
        PMS_TRY(pms_tracepoint_id(resolver->machine, *tracepoint, &id));
        const char *letters = written->letters.text;
        const char *name = PMS_NEED(pms_arena_printf(&resolver->list->arena, "%s:%s%s%s",
                                                     tracepoint->system, tracepoint->name,
                                                     letters ? ":" : "", letters ? letters : ""));
        if (id >= 0)
            PMS_TRY(add_tracepoint(resolver, glob ? name : NULL, id));
    }
    return NULL;
}

struct pms_error *pms_resolve_tracepoints(struct pms_resolver *resolver)
{
    const struct pms_written_event *written = resolver->written;
    struct pms_tracepoint exact = {written->head.text, written->second.text};
    bool glob = strpbrk(exact.system, "*?[") || strpbrk(exact.name, "*?[");
    int64_t id = -1;
    if (!glob)
        PMS_TRY(pms_tracepoint_id(resolver->machine, exact, &id));
    if (id >= 0)
        return add_tracepoint(resolver, NULL, id);
    size_t before = resolver->list->events.count;
    PMS_TRY(add_matches(resolver, glob));
    return resolver->list->events.count > before ? NULL : pms_unknown_tracepoint(resolver);
}
