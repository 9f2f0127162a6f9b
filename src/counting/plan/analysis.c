#include "counting/plan/analysis.h"

static struct pms_error *find_scopes(struct pms_plan_analysis *analysis, const struct pms_pmu *pmu,
                                     struct pms_analysed_group *group)
{
    group->scope = "all";
    if (analysis->scopes.kind == PMS_SCOPE_ALL)
        return pms_vector_push(&group->scopes, group->scope);
    struct pms_cpuset cpus = pmu->cpus;
    if (!cpus.count)
        PMS_TRY(pms_machine_online_cpus(analysis->events->context->machine, &cpus));
    PMS_SCOPED(pms_vector_release) PMS_VECTOR(bool) reached = {0};
    PMS_FOR_EACH (cpu, &cpus) {
        size_t scope;
        PMS_TRY(pms_scopes_place(&analysis->scopes, pmu, *cpu, &scope));
        PMS_TRY(pms_vector_resize(&reached, analysis->scopes.list.count));
        reached.items[scope] = true;
    }
    for (size_t i = 0; i < reached.count; i++)
        if (reached.items[i])
            PMS_TRY(pms_vector_push(&group->scopes, analysis->scopes.list.items[i].label));
    if (group->scopes.count == 1)
        group->scope = group->scopes.items[0];
    return NULL;
}

static struct pms_error *find_groups(const struct pms_plan_analysis *analysis,
                                     const struct pms_bundle *bundle,
                                     struct pms_analysed_metric *metric)
{
    const struct pms_plan *plan = analysis->plan;
    for (size_t use = bundle->first_use; use < bundle->first_use + bundle->count; use++) {
        const struct pms_event_sum *sum = &plan->sums.items[plan->sum_of_use.items[use]];
        const struct pms_event *event = &analysis->events->events.items[sum->event];
        metric->missing = metric->missing ?: pms_event_unimplemented(event);
        for (size_t i = 0; i < event->encoding_count; i++)
            if (sum->members[i] != PMS_NONE)
                PMS_TRY(
                    pms_vector_push(&metric->groups, plan->members.items[sum->members[i]].group));
    }
    pms_indexes_sort_unique(&metric->groups);
    metric->whole = !metric->missing;
    PMS_FOR_EACH (group, &metric->groups)
        for (const size_t *other = metric->groups.items; other < group; other++)
            metric->whole &= plan->groups.items[*group].pmu != plan->groups.items[*other].pmu;
    return NULL;
}

struct pms_error *pms_plan_analyse(const struct pms_event_list *events, const struct pms_plan *plan,
                                   enum pms_scope_kind kind, unsigned cache_level,
                                   struct pms_plan_analysis *analysis)
{
    *analysis = (struct pms_plan_analysis){events, plan};
    kind = kind == PMS_SCOPE_THREAD ? PMS_SCOPE_ALL : kind;
    PMS_TRY(pms_scopes_open(events->context, kind, cache_level, &analysis->scopes));
    PMS_FOR_EACH (group, &plan->groups) {
        PMS_TRY(pms_vector_push(&analysis->groups, (struct pms_analysed_group){0}));
        PMS_TRY(find_scopes(analysis, group->pmu, pms_vector_last(&analysis->groups)));
    }
    PMS_FOR_EACH (bundle, &events->bundles) {
        if (!bundle->name || bundle->strength == PMS_BUNDLE_REQUIRED || strchr(bundle->name, '{'))
            continue;
        struct pms_analysed_metric metric = {bundle->name, bundle->pmu, bundle->missing};
        PMS_TRY(pms_vector_push(&analysis->metrics, metric));
        PMS_TRY(find_groups(analysis, bundle, pms_vector_last(&analysis->metrics)));
    }
    return NULL;
}

void pms_plan_analysis_release(struct pms_plan_analysis *analysis)
{
    PMS_FOR_EACH (group, &analysis->groups)
        pms_vector_release(&group->scopes);
    PMS_FOR_EACH (metric, &analysis->metrics)
        pms_vector_release(&metric->groups);
    pms_vector_release(&analysis->groups);
    pms_vector_release(&analysis->metrics);
    pms_scopes_release(&analysis->scopes);
}

const char *pms_encoding_obstacle(const struct pms_encoding *encoding)
{
    return encoding->unimplemented ?: encoding->pmu->absent ? "this machine has no core PMU" : NULL;
}

size_t pms_plan_next_group(const struct pms_plan *plan, const struct pms_pmu *pmu, size_t index)
{
    while (index < plan->groups.count && plan->groups.items[index].pmu != pmu)
        index++;
    return index;
}

static bool are_groups_alike(const struct pms_plan_analysis *analysis, size_t left, size_t right)
{
    const struct pms_plan *plan = analysis->plan;
    const struct pms_group *a = &plan->groups.items[left], *b = &plan->groups.items[right];
    bool alike = a->count == b->count &&
                 pms_equal(analysis->groups.items[left].scope, analysis->groups.items[right].scope);
    for (size_t i = 0; alike && i < a->count; i++)
        alike = plan->members.items[a->first_member + i].event ==
                plan->members.items[b->first_member + i].event;
    return alike;
}

bool pms_plan_pmus_alike(const struct pms_plan_analysis *analysis, const struct pms_pmu *a,
                         const struct pms_pmu *b)
{
    if (a->kind != PMS_PMU_UNCORE || !pms_equal(a->family, b->family))
        return false;
    for (size_t i = 0, j = 0, end = analysis->plan->groups.count;; i++, j++) {
        i = pms_plan_next_group(analysis->plan, a, i);
        j = pms_plan_next_group(analysis->plan, b, j);
        if (i == end || j == end)
            return i == j;
        if (!are_groups_alike(analysis, i, j))
            return false;
    }
}
