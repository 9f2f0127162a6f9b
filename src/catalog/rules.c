#include "catalog/state.h"

struct pms_error *pms_catalog_rule(struct pms_catalog *catalog, const struct pms_pmu *pmu,
                                   const char *name, const char **value)
{
    struct pms_search search = {PMS_ROW_RULE, pmu, name};
    PMS_TRY(pms_search_next(catalog, &search));
    *value = search.found ? search.row.value : NULL;
    return NULL;
}

/* Whether the core's events come from more than the built-in tables and a user's own few. */
static struct pms_error *has_full_table(struct pms_catalog *catalog, const struct pms_pmu *core,
                                        bool *has)
{
    *has = false;
    PMS_FOR_EACH (active, &catalog->active[PMS_ROW_EVENT])
        if (!*has && active->layer != PMS_LAYER_BUILT_IN &&
            active->table->origin != PMS_ORIGIN_USER)
            PMS_TRY(pms_section_applies(catalog, active, core, has));
    return NULL;
}

struct pms_error *pms_catalog_advice(struct pms_catalog *catalog, const char **advice)
{
    *advice = NULL;
    PMS_TRY(pms_catalog_load(catalog));
    for (size_t i = 0; i < catalog->cores->count && !*advice; i++) {
        bool has;
        PMS_TRY(has_full_table(catalog, catalog->cores->items[i], &has));
        if (!has)
            PMS_TRY(pms_catalog_rule(catalog, catalog->cores->items[i], "TableAdvice", advice));
    }
    return NULL;
}
