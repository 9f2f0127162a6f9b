#include "hardware/tables/lint.h"

#include "hardware/machine/pmu.h"
#include "hardware/tables/outline.h"

/* The events and metrics of one table, and of those that its CPUs take too. */
struct scope {
    const struct pms_lint *lint;
    struct pms_draft *draft;
    struct pms_lint_scope sections;
    struct pms_expr formula;
};

static void scope_release(struct scope *scope)
{
    pms_vector_release(&scope->sections);
    pms_expr_release(&scope->formula);
}

static struct pms_error *is_built_in(const struct pms_index *index, const char *name, bool *is)
{
    PMS_SCOPED(pms_arena_release) struct pms_arena arena = {0};
    uint32_t key = pms_index_key(name);
    *is = false;
    PMS_FOR_EACH (table, &index->tables) {
        PMS_FOR_EACH_SECTION (section, index, table) {
            struct pms_rule of_drivers;
            PMS_TRY(pms_index_rule(&arena, index, section, PMS_RULE_DRIVER_EVENTS, &of_drivers));
            *is |= pms_rule_term(&of_drivers, name) ||
                   (section->kind <= PMS_ROW_METRIC &&
                    pms_index_find(index, section, name, key) != PMS_NONE);
        }
    }
    return NULL;
}

static struct pms_error *is_defined(const struct scope *scope, const char *name, bool *defined)
{
    *defined = true;
    PMS_FOR_EACH (at, &scope->sections)
        if (pms_draft_find(at->draft, at->section, name))
            return NULL;
    PMS_SCOPED(pms_vector_release) struct pms_defined_metrics installed = {0};
    PMS_TRY(is_built_in(scope->draft->built_in, name, defined));
    if (!*defined)
        PMS_TRY(pms_catalog_metric(scope->lint->installed, name, &installed));
    *defined |= installed.count > 0;
    return *defined ? NULL : scope->lint->knows(scope->lint->owner, name, defined);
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
        if (!pms_name_is_input(name))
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

static struct pms_error *check_table(const struct pms_lint *lint, struct pms_draft *draft,
                                     const struct pms_draft_table *table)
{
    PMS_SCOPED(scope_release) struct scope scope = {lint, draft};
    PMS_FOR_EACH (number, &table->sections) {
        const struct pms_draft_section *section = &draft->sections.items[*number];
        if (section->kind != PMS_ROW_METRIC)
            continue;
        if (!scope.sections.count)
            PMS_TRY(pms_lint_gather_scope(lint, draft, table, &scope.sections));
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
