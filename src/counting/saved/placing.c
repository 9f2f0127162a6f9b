#include "counting/saved/placing.h"

/* Leaves each column the one scope that it has rows in, or "" if it has them in several. */
static void find_lone_scopes(struct pms_placing *placing, const struct pms_matcher *matcher,
                             const struct pms_result *first)
{
    PMS_FOR_EACH (row, &first->counts) {
        const char **label = &placing->labels.items[pms_matcher_column(matcher, row)];
        *label = !*label || pms_equal(*label, row->scope) ? row->scope : "";
    }
}

/* The scopes of a device that one CPU reads, and of that CPU. */
static struct pms_error *place_device(struct pms_scopes *scopes, struct pms_context *context,
                                      const struct pms_pmu *pmu, size_t *device, size_t *reader)
{
    const struct pms_pmus *cores;
    PMS_TRY(pms_machine_core_pmus(context->machine, &cores));
    if (!scopes->list.count)
        PMS_TRY(pms_scopes_open(context, scopes->kind, 0, scopes));
    PMS_TRY(pms_scopes_place(scopes, cores->items[0], pmu->cpus.items[0], reader));
    return pms_scopes_place(scopes, pmu, pmu->cpus.items[0], device);
}

/* The scope of all the column's devices, or "unknown". NULL unless all are read from `filed`. */
static struct pms_error *locate(struct pms_scopes *scopes, const struct pms_matcher *matcher,
                                const struct pms_saved_column *column, const char *filed,
                                const char **label)
{
    const char *common = *label = NULL;
    const struct pms_event *event = &matcher->events.events.items[column->resolved];
    for (size_t i = 0; i < event->encoding_count; i++) {
        const struct pms_pmu *pmu = event->encodings[i].pmu;
        if (!pms_column_counted_on(column, &event->encodings[i]))
            continue;
        if (pmu->kind != PMS_PMU_UNCORE || pmu->cpus.count != 1)
            return NULL;
        size_t device, reader;
        PMS_TRY(place_device(scopes, matcher->events.context, pmu, &device, &reader));
        if (!pms_equal(scopes->list.items[reader].label, filed))
            return NULL;
        const char *place = scopes->list.items[device].label;
        common = !common || pms_equal(common, place) ? place : "unknown";
    }
    *label = common;
    return NULL;
}

struct pms_error *pms_placing_start(struct pms_placing *placing, struct pms_matcher *matcher,
                                    const struct pms_result *first)
{
    enum pms_scope_kind kind = placing->scopes.kind = first->scope_kind;
    if (kind != PMS_SCOPE_DIE && kind != PMS_SCOPE_SOCKET && kind != PMS_SCOPE_NODE)
        return NULL;
    PMS_TRY(pms_matcher_resolve(matcher));
    PMS_TRY(pms_vector_resize(&placing->labels, matcher->columns.count));
    find_lone_scopes(placing, matcher, first);
    bool moved = false;
    for (size_t i = 0; i < matcher->columns.count; i++) {
        const char *filed = placing->labels.items[i], *place = NULL;
        if (*filed && matcher->columns.items[i].resolved != PMS_NONE)
            PMS_TRY(locate(&placing->scopes, matcher, &matcher->columns.items[i], filed, &place));
        bool moves = place && !pms_equal(place, filed);
        placing->labels.items[i] = moves ? place : NULL;
        moved |= moves;
    }
    if (!moved)
        placing->labels.count = 0;
    return moved ? pms_vector_push(&matcher->notes,
                                   "perf credits a device to the CPU that reads it, so such counts "
                                   "were moved to where their devices sit, or to 'unknown'")
                 : NULL;
}

void pms_placing_apply(const struct pms_placing *placing, const struct pms_matcher *matcher,
                       struct pms_result *result)
{
    for (size_t i = 0; placing->labels.count && i < result->counts.count; i++) {
        struct pms_count *row = &result->counts.items[i];
        size_t column = pms_matcher_column(matcher, row);
        if (column != PMS_NONE && placing->labels.items[column])
            row->scope = placing->labels.items[column];
    }
}

void pms_placing_release(struct pms_placing *placing)
{
    pms_scopes_release(&placing->scopes);
    pms_vector_release(&placing->labels);
}
