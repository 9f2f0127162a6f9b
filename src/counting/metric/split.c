#include "counting/metric/split.h"

#include "counting/metric/state.h"

struct pms_error *pms_split_list_fallbacks(struct pms_context *context, const struct pms_pmu *core,
                                           struct pms_split_members *members)
{
    PMS_SCOPED(pms_vector_release) struct pms_defined_metrics found = {0};
    const struct pms_rule *rule;
    PMS_TRY(pms_catalog_rule(context->catalog, core, PMS_RULE_TOPDOWN_FALLBACKS, &rule));
    for (unsigned split = 1; split <= rule->terms.count && split < PMS_MOST_SPLITS; split++) {
        PMS_FOR_EACH (name, &rule->terms.items[split - 1]) {
            found.count = 0;
            PMS_TRY(pms_catalog_metric(context->catalog, name->text, &found));
            PMS_FOR_EACH (metric, &found)
                if (!*metric->pmu || pms_equal(metric->pmu, core->name))
                    PMS_TRY(pms_vector_push(members, (struct pms_split_member){*metric, split}));
        }
    }
    return NULL;
}

static struct pms_error *choose(struct pms_metrics *metrics, struct pms_metric_source *source,
                                const struct pms_pmu *core, unsigned *chosen)
{
    unsigned offered = 0;
    PMS_FOR_EACH (entry, &metrics->entries)
        offered |= entry->core == core ? entry->tops : 0;
    double best = -1;
    for (unsigned split = 0; offered > 1 && split < PMS_MOST_SPLITS && best < 1; split++) {
        struct pms_supply supply = {0};
        PMS_FOR_EACH (entry, &metrics->entries)
            if (entry->core == core && entry->tops >> split & 1)
                PMS_TRY(pms_supply_add(metrics, source, &entry->value.slice, &supply));
        double share = supply.needed ? (double)supply.supplied / (double)supply.needed : 1;
        if (offered >> split & 1 && share > best) {
            best = share;
            *chosen = split;
        }
    }
    return NULL;
}

struct pms_error *pms_metrics_choose_splits(struct pms_metrics *metrics,
                                            struct pms_metric_source *source)
{
    PMS_FOR_EACH (entry, &metrics->entries) {
        if (!entry->splits)
            continue;
        if (pms_map_get(&metrics->split_of_core, (uintptr_t)entry->core) == PMS_NONE) {
            unsigned chosen = 0;
            PMS_TRY(choose(metrics, source, entry->core, &chosen));
            PMS_TRY(pms_map_put(&metrics->split_of_core, (uintptr_t)entry->core, chosen));
        }
        if (!entry->named && !(entry->splits >> pms_metrics_split(metrics, entry->core) & 1)) {
            entry->shown = false;
            entry->value.slice.count = entry->threshold.slice.count = 0;
        }
    }
    return NULL;
}

unsigned pms_metrics_split(const struct pms_metrics *metrics, const struct pms_pmu *core)
{
    size_t split = pms_map_get(&metrics->split_of_core, (uintptr_t)core);
    return split == PMS_NONE ? 0 : (unsigned)split;
}
