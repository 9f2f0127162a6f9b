#include "hardware/tables/lint.h"

#include "hardware/catalog/pattern.h"
#include "hardware/machine/pmu.h"
#include "hardware/tables/outline.h"

struct neighbour {
    const struct pms_table_draft *draft;
    size_t section;
};

/* The events and metrics of one table, and of those that its CPUs take too. */
struct scope {
    const struct pms_lint *lint;
    struct pms_table_draft *draft;
    PMS_VECTOR(struct neighbour) sections;
    struct pms_expr formula;
};

static void scope_release(struct scope *scope)
{
    pms_vector_release(&scope->sections);
    pms_expr_release(&scope->formula);
}

static struct pms_error *gather_scope(struct scope *scope, const struct pms_draft_table *own)
{
    const struct pms_lint *lint = scope->lint;
    for (const struct pms_table_draft *draft = lint->drafts;
         draft < lint->drafts + lint->draft_count; draft++) {
        PMS_FOR_EACH (table, &draft->tables) {
            /* A file that no CPU takes is checked against all that came with it. */
            if (table != own &&
                !(own->cpus.count ? pms_tables_meet(own, table) : draft == scope->draft))
                continue;
            PMS_FOR_EACH (section, &table->sections)
                if (draft->sections.items[*section].kind <= PMS_ROW_METRIC)
                    PMS_TRY(pms_vector_push(&scope->sections, (struct neighbour){draft, *section}));
        }
    }
    return NULL;
}

static bool is_built_in(const struct pms_index *index, const char *name)
{
    uint32_t key = pms_index_key(name);
    PMS_FOR_EACH (table, &index->tables) {
        PMS_FOR_EACH_SECTION (section, index, table) {
            size_t row =
                pms_index_find(index, section, "DriverEvents", pms_index_key("DriverEvents"));
            if (row != PMS_NONE && pms_list_has(pms_index_row(index, row).value, " ", name))
                return true;
            if (section->kind <= PMS_ROW_METRIC &&
                pms_index_find(index, section, name, key) != PMS_NONE)
                return true;
        }
    }
    return false;
}

static struct pms_error *is_defined(const struct scope *scope, const char *name, bool *defined)
{
    *defined = true;
    PMS_FOR_EACH (at, &scope->sections)
        if (pms_draft_find(at->draft, at->section, name))
            return NULL;
    return is_built_in(scope->draft->built_in, name)
               ? NULL
               : scope->lint->knows(scope->lint->owner, name, defined);
}

/* Cuts "EVENT:k", "pmu/EVENT,cmask=1/" or "EVENT/cmask=1/" down to the name; NULL without one. */
static struct pms_error *find_bare_name(const struct scope *scope, char *text, const char **name)
{
    char *terms = text, *head = strsep(&terms, "/");
    if (!terms || strchr(head, '.')) {
        *name = strsep(&head, ":");
        return NULL;
    }
    /* The event may be the driver's, which only a machine with that PMU can tell. */
    PMS_SCOPED(pms_vector_release) struct pms_pmus pmus = {0};
    PMS_TRY(pms_machine_match_pmus(scope->lint->machine, head, &pmus));
    bool by_number = strstr(terms, "event=");
    const char *first = strsep(&terms, ",/");
    bool checkable =
        pms_is_core_unit(head) || (pmus.count && pmus.items[0]->kind == PMS_PMU_UNCORE);
    *name = checkable && !by_number && *first && !strchr(first, '=') ? first : NULL;
    return NULL;
}

static bool is_guarded(const struct pms_expr *formula, const char *text)
{
    PMS_FOR_EACH (name, &formula->names)
        if (name->kind == PMS_NAME_HAS_EVENT && pms_equal(name->text, text))
            return true;
    return false;
}

static struct pms_error *check_name(const struct scope *scope, const char *text, bool *defined)
{
    if (!strchr(text, '/'))
        PMS_TRY(is_defined(scope, text, defined));
    PMS_FREED char *copy = PMS_NEED(strdup(text));
    const char *name = NULL;
    PMS_TRY(find_bare_name(scope, copy, &name));
    if (*defined || !name) {
        *defined = true;
        return NULL;
    }
    PMS_TRY(is_defined(scope, name, defined));
    *defined |= is_guarded(&scope->formula, text);
    return NULL;
}

static struct pms_error *check_formula(struct scope *scope, const struct pms_draft_row *metric,
                                       const char *key, const char *formula)
{
    if (!*formula)
        return NULL;
    PMS_TRY(pms_expr_parse(formula, &scope->formula));
    PMS_SCOPED(pms_intern_release) struct pms_intern seen = {0};
    PMS_FOR_EACH (name, &scope->formula.names) {
        if (name->kind != PMS_NAME_VALUE && name->kind != PMS_NAME_SOURCE_COUNT)
            continue;
        size_t before = seen.entries.count, id;
        PMS_TRY(pms_intern_add(&seen, name->text, strlen(name->text), &id));
        bool defined = id < before || scope->draft->problem_counts[PMS_MISTAKE] >= PMS_MAX_PROBLEMS;
        if (!defined)
            PMS_TRY(check_name(scope, name->text, &defined));
        if (!defined)
            PMS_TRY(pms_draft_report(scope->draft, pms_place_of_key(metric->place, key),
                                     PMS_MISTAKE, "%s: '%.200s' names no event or metric",
                                     metric->row.name, name->text));
    }
    return NULL;
}

static struct pms_error *check_table(const struct pms_lint *lint, struct pms_table_draft *draft,
                                     const struct pms_draft_table *table)
{
    PMS_SCOPED(scope_release) struct scope scope = {lint, draft};
    PMS_FOR_EACH (number, &table->sections) {
        const struct pms_draft_section *section = &draft->sections.items[*number];
        if (section->kind != PMS_ROW_METRIC)
            continue;
        if (!scope.sections.count)
            PMS_TRY(gather_scope(&scope, table));
        PMS_FOR_EACH (metric, &section->rows) {
            PMS_TRY(check_formula(&scope, metric, "MetricExpr", metric->row.value));
            PMS_TRY(check_formula(&scope, metric, "MetricThreshold", metric->row.threshold));
        }
    }
    return NULL;
}

struct pms_error *pms_lint_names(const struct pms_lint *lint)
{
    for (size_t i = 0; i < lint->draft_count; i++)
        PMS_FOR_EACH (table, &lint->drafts[i].tables)
            PMS_TRY(check_table(lint, &lint->drafts[i], table));
    return NULL;
}
