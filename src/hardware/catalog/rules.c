#include "hardware/catalog/state.h"

#define FILE_MARK "{file}"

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

static struct pms_error *advise(struct pms_catalog *catalog, const struct pms_pmu *core,
                                const char **advice)
{
    const char *wording, *file;
    PMS_TRY(pms_catalog_rule(catalog, core, "TableAdvice", &wording));
    PMS_TRY(pms_catalog_rule(catalog, core, "VendorFile", &file));
    if (!wording)
        return NULL;
    PMS_SCOPED(pms_text_release) struct pms_text text = {0};
    for (const char *mark; (mark = strstr(wording, FILE_MARK)); wording = mark + strlen(FILE_MARK))
        pms_text_printf(&text, "%.*s%s", (int)(mark - wording), wording, file ?: "CHIP");
    pms_text_add(&text, wording);
    PMS_TRY(pms_text_check(&text));
    *advice = PMS_NEED(pms_arena_strdup(&catalog->arena, pms_text_string(&text)));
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
            PMS_TRY(advise(catalog, catalog->cores->items[i], advice));
    }
    return NULL;
}
