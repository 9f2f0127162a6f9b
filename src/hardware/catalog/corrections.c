/* Mends the metrics of the kernel's and the vendors' tables as they are looked up. */
#include "hardware/catalog/state.h"

static struct pms_error *take_formula(struct pms_catalog *catalog,
                                      const struct pms_catalog_row *correction,
                                      struct pms_defined_metric *metric)
{
    const char *described = *metric->description ? metric->description : metric->brief;
    metric->description = PMS_NEED(pms_arena_printf(
        &catalog->arena, "%s%s The table's formula is corrected. %s", described,
        !*described || pms_ends_with(described, ".") ? "" : ".", correction->brief));
    metric->expression = correction->value;
    return NULL;
}

static struct pms_error *is_for_machine(const struct pms_catalog *catalog,
                                        const struct pms_active_section *active, const char *owner,
                                        bool *applies)
{
    PMS_SCOPED(pms_vector_release) struct pms_pmus pmus = {0};
    PMS_TRY(pms_section_pmus(catalog, active, 1, &pmus));
    *applies = false;
    PMS_FOR_EACH (pmu, &pmus)
        *applies |= !*owner || pms_equal((*pmu)->name, owner) || pms_equal((*pmu)->family, owner);
    return NULL;
}

struct pms_error *pms_metric_correct(struct pms_catalog *catalog, struct pms_defined_metric *metric)
{
    const char *written = metric->expression;
    uint32_t key = pms_index_key(metric->name);
    PMS_FOR_EACH (active, &catalog->active[PMS_ROW_CORRECTION]) {
        /* One name may have several, for the formulas of different tables. */
        struct pms_index_section rest = *active->section;
        for (size_t at;
             (at = pms_index_find(active->index, &rest, metric->name, key)) != PMS_NONE;) {
            rest.row_count -= (uint32_t)at + 1 - rest.first_row;
            rest.first_row = (uint32_t)at + 1;
            struct pms_catalog_row correction;
            bool applies;
            PMS_TRY(pms_section_row(active, at, &correction));
            PMS_TRY(is_for_machine(catalog, active, metric->pmu, &applies));
            if (!applies || !strstr(written, correction.containing))
                continue;
            if (*correction.value && metric->expression == written) {
                PMS_TRY(take_formula(catalog, &correction, metric));
                metric->scale = correction.scale;
                metric->unit = correction.unit;
            } else if (!*correction.value && !*metric->unit) {
                metric->scale *= correction.scale;
                metric->unit = correction.unit;
            }
        }
    }
    return NULL;
}
