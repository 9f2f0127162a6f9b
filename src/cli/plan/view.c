#include "cli/plan/view.h"

static struct pms_error *find_scopes(struct plan_view *view, const struct pms_pmu *pmu,
                                     struct group_view *group)
{
    group->scope = "all";
    if (view->scopes.kind == PMS_SCOPE_ALL)
        return pms_vector_push(&group->scopes, group->scope);
    struct pms_cpuset cpus = pmu->cpus;
    if (!cpus.count)
        PMS_TRY(pms_machine_online_cpus(view->events->context->machine, &cpus));
    PMS_SCOPED(pms_vector_release) PMS_VECTOR(bool) reached = {0};
    PMS_FOR_EACH (cpu, &cpus) {
        size_t scope;
        PMS_TRY(pms_scopes_place(&view->scopes, pmu, *cpu, &scope));
        PMS_TRY(pms_vector_resize(&reached, view->scopes.list.count));
        reached.items[scope] = true;
    }
    for (size_t i = 0; i < reached.count; i++)
        if (reached.items[i])
            PMS_TRY(pms_vector_push(&group->scopes, view->scopes.list.items[i].label));
    if (group->scopes.count == 1)
        group->scope = group->scopes.items[0];
    return NULL;
}

static struct pms_error *find_groups(const struct plan_view *view, const struct pms_bundle *bundle,
                                     struct metric_view *metric)
{
    const struct pms_plan *plan = view->plan;
    for (size_t use = bundle->first_use; use < bundle->first_use + bundle->count; use++) {
        const struct pms_event_sum *tally = &plan->tallies.items[plan->tally_of_use.items[use]];
        const struct pms_event *event = &view->events->events.items[tally->event];
        metric->missing = metric->missing ?: pms_event_unimplemented(event);
        for (size_t i = 0; i < event->encoding_count; i++)
            if (tally->members[i] != PMS_NONE)
                PMS_TRY(
                    pms_vector_push(&metric->groups, plan->members.items[tally->members[i]].group));
    }
    pms_indexes_sort_unique(&metric->groups);
    metric->whole = !metric->missing;
    PMS_FOR_EACH (group, &metric->groups)
        for (const size_t *other = metric->groups.items; other < group; other++)
            metric->whole &= plan->groups.items[*group].pmu != plan->groups.items[*other].pmu;
    return NULL;
}

struct pms_error *plan_view_make(const struct pms_request *request, const struct pms_target *target,
                                 struct plan_view *view)
{
    *view = (struct plan_view){&request->events, &request->plan};
    enum pms_scope_kind kind = target->scope == PMS_SCOPE_THREAD ? PMS_SCOPE_ALL : target->scope;
    PMS_TRY(pms_scopes_open(request->events.context, kind, target->cache_level, &view->scopes));
    PMS_FOR_EACH (group, &request->plan.groups) {
        PMS_TRY(pms_vector_push(&view->groups, (struct group_view){0}));
        PMS_TRY(find_scopes(view, group->pmu, pms_vector_last(&view->groups)));
    }
    PMS_FOR_EACH (bundle, &request->events.bundles) {
        if (!bundle->name || bundle->strength == PMS_BUNDLE_REQUIRED || strchr(bundle->name, '{'))
            continue;
        struct metric_view metric = {bundle->name, bundle->pmu, bundle->missing};
        PMS_TRY(pms_vector_push(&view->metrics, metric));
        PMS_TRY(find_groups(view, bundle, pms_vector_last(&view->metrics)));
    }
    return NULL;
}

void plan_view_release(struct plan_view *view)
{
    PMS_FOR_EACH (group, &view->groups)
        pms_vector_release(&group->scopes);
    PMS_FOR_EACH (metric, &view->metrics)
        pms_vector_release(&metric->groups);
    pms_vector_release(&view->groups);
    pms_vector_release(&view->metrics);
    pms_scopes_release(&view->scopes);
}

const char *plan_view_obstacle(const struct pms_encoding *encoding)
{
    return encoding->unimplemented ?: encoding->pmu->absent ? "this machine has no core PMU" : NULL;
}

void plan_view_counter(const struct pms_group_member *member, struct pms_text *out)
{
    if (member->counter_kind == PMS_COUNTER_FIXED)
        pms_text_add(out, "fixed");
    if (member->counter_kind != PMS_COUNTER_NONE)
        pms_text_signed(out, member->counter);
}
