/* Follows the metrics that each formula names, as binding will, to find those that never end. */
#include "hardware/tables/lint.h"
#include "hardware/tables/outline.h"

/* The walk from the metrics of one section. */
struct walk {
    const struct pms_lint *lint;
    struct pms_draft *draft;
    const struct pms_lint_scope *scope;
    size_t section;
    struct pms_map heights; /* of finished metrics, by their name's address: the longest chain */
    const char *path[PMS_MAX_METRIC_DEPTH + 1];
    size_t depth;
};

struct definition {
    const char *name, *formula; /* NULL for an event */
};

static void walk_release(struct walk *walk)
{
    pms_map_release(&walk->heights);
}

/* On mixed cores a formula sees only the metrics of its own core type. */
static bool sees(const struct walk *walk, const char *pmu)
{
    const char *own = walk->draft->sections.items[walk->section].selector.pmu;
    return pms_equal(own, pmu) || !pms_starts_with(own, "cpu_") || !pms_starts_with(pmu, "cpu_");
}

static const struct pms_draft_row *find_row(const struct walk *walk, enum pms_catalog_row_kind kind,
                                            const char *name)
{
    const struct pms_draft_row *row =
        kind == PMS_ROW_METRIC ? pms_draft_find(walk->draft, walk->section, name) : NULL;
    PMS_FOR_EACH (at, walk->scope) {
        const struct pms_draft_section *section = &at->draft->sections.items[at->section];
        if (!row && section->kind == kind && sees(walk, section->selector.pmu))
            row = pms_draft_find(at->draft, at->section, name);
    }
    return row;
}

/* A metric may have the name of an event that its own formula uses. */
static struct pms_error *look_up(const struct walk *walk, const char *name,
                                 struct definition *definition)
{
    *definition = (struct definition){0};
    bool event = false;
    if (pms_equal_any_case(name, walk->path[walk->depth - 1])) {
        event = find_row(walk, PMS_ROW_EVENT, name);
        if (!event)
            PMS_TRY(walk->lint->knows(walk->lint->owner, name, &event));
    }
    if (event)
        return NULL;
    const struct pms_draft_row *row = find_row(walk, PMS_ROW_METRIC, name);
    if (row) {
        *definition = (struct definition){row->row.name, row->row.value};
        return NULL;
    }
    PMS_SCOPED(pms_vector_release) struct pms_defined_metrics installed = {0};
    if (!find_row(walk, PMS_ROW_EVENT, name))
        PMS_TRY(pms_catalog_metric(walk->lint->installed, name, &installed));
    PMS_FOR_EACH (metric, &installed)
        if (sees(walk, metric->pmu))
            *definition = (struct definition){metric->name, metric->expression};
    return NULL;
}

/* At the first of the section's metrics on the path from `start`. Other sections report theirs. */
static struct pms_error *report(const struct walk *walk, size_t start, const char *problem)
{
    const struct pms_draft_row *row = NULL;
    for (size_t i = start; i < walk->depth && !row; i++)
        row = pms_draft_find(walk->draft, walk->section, walk->path[i]);
    return row ? pms_draft_report(walk->draft, pms_place_of_key(row->place, "MetricExpr"),
                                  PMS_MISTAKE, "%s: %s", row->row.name, problem)
               : NULL;
}

static struct pms_error *report_cycle(const struct walk *walk, size_t start)
{
    PMS_SCOPED(pms_text_release) struct pms_text text = {0};
    pms_text_add(&text, "metrics refer to each other in a cycle: ");
    for (size_t i = start; i < walk->depth; i++)
        pms_text_printf(&text, "%s -> ", walk->path[i]);
    pms_text_add(&text, walk->path[start]);
    const char *problem = pms_text_string(&text);
    PMS_TRY(pms_text_check(&text));
    return report(walk, start, problem);
}

static struct pms_error *visit(struct walk *walk, struct definition metric, size_t *height)
{
    *height = pms_map_get(&walk->heights, (uintptr_t)metric.name);
    if (*height != PMS_NONE)
        return NULL;
    *height = 1;
    for (size_t i = 0; i < walk->depth; i++)
        if (walk->path[i] == metric.name)
            return report_cycle(walk, i);
    if (walk->depth == PMS_LENGTH(walk->path))
        return NULL;
    PMS_SCOPED(pms_expr_release) struct pms_expr formula = {0};
    PMS_SCOPED(pms_map_release) struct pms_map followed = {0};
    PMS_TRY(pms_expr_parse(metric.formula, &formula));
    walk->path[walk->depth++] = metric.name;
    PMS_FOR_EACH (name, &formula.names) {
        struct definition named = {0};
        size_t below;
        if (name->kind == PMS_NAME_VALUE)
            PMS_TRY(look_up(walk, name->text, &named));
        if (!named.name || pms_map_get(&followed, (uintptr_t)named.name) != PMS_NONE)
            continue;
        PMS_TRY(pms_map_put(&followed, (uintptr_t)named.name, 0));
        PMS_TRY(visit(walk, named, &below));
        *height = PMS_MAX(*height, below + 1);
    }
    walk->depth--;
    return pms_map_put(&walk->heights, (uintptr_t)metric.name, *height);
}

static struct pms_error *check_section(struct walk *walk)
{
    bool too_deep = false;
    PMS_FOR_EACH (metric, &walk->draft->sections.items[walk->section].rows) {
        size_t height;
        PMS_TRY(visit(walk, (struct definition){metric->row.name, metric->row.value}, &height));
        if (height > PMS_MAX_METRIC_DEPTH && !too_deep)
            PMS_TRY(pms_draft_report(walk->draft, pms_place_of_key(metric->place, "MetricExpr"),
                                     PMS_MISTAKE,
                                     "%s: metrics refer to each other more than %d deep",
                                     metric->row.name, PMS_MAX_METRIC_DEPTH));
        too_deep |= height > PMS_MAX_METRIC_DEPTH;
    }
    return NULL;
}

static struct pms_error *check_table(const struct pms_lint *lint, struct pms_draft *draft,
                                     const struct pms_draft_table *table)
{
    PMS_SCOPED(pms_vector_release) struct pms_lint_scope scope = {0};
    PMS_FOR_EACH (section, &table->sections) {
        if (draft->sections.items[*section].kind != PMS_ROW_METRIC)
            continue;
        if (!scope.count)
            PMS_TRY(pms_lint_gather_scope(lint, draft, table, &scope));
        PMS_SCOPED(walk_release) struct walk walk = {lint, draft, &scope, *section};
        PMS_TRY(check_section(&walk));
    }
    return NULL;
}

struct pms_error *pms_lint_cycles(const struct pms_lint *lint)
{
    for (size_t i = 0; i < lint->draft_count; i++)
        PMS_FOR_EACH (table, &lint->drafts[i].tables)
            PMS_TRY(check_table(lint, &lint->drafts[i], table));
    return NULL;
}
