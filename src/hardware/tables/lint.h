/* The checks that need whole tables. They add to the problems of drafts that were read thoroughly.
 */
#pragma once

#include "hardware/catalog/catalog.h"
#include "hardware/tables/draft.h"

struct pms_lint {
    struct pms_draft *drafts; /* the one that wins a tie first */
    size_t draft_count;
    struct pms_machine *machine; /* its PMUs, where a table is for them, say how wide fields are */
    struct pms_catalog *installed; /* the tables that the drafts would join */
    /* Whether an event exists without the drafts: generic, a driver's or installed. */
    struct pms_error *(*knows)(void *owner, const char *name, bool *known);
    void *owner;
};

/* Values that are too wide, and rules about fields that their PMU lacks. */
PMS_MUST_USE struct pms_error *pms_lint_rows(const struct pms_lint *lint);

/* Formulas that name neither an event nor a metric. */
PMS_MUST_USE struct pms_error *pms_lint_names(const struct pms_lint *lint);

/* Metrics that refer to each other in a cycle, or too deeply. */
PMS_MUST_USE struct pms_error *pms_lint_cycles(const struct pms_lint *lint);

/* Events and metrics that two tables for one CPU define differently, reported at the loser. */
PMS_MUST_USE struct pms_error *pms_lint_conflicts(const struct pms_lint *lint);

struct pms_lint_section {
    const struct pms_draft *draft;
    size_t section;
};

struct pms_lint_scope PMS_VECTOR_OF(struct pms_lint_section);

/* Appends the sections of events and metrics that a table's formulas can name, its own first. */
PMS_MUST_USE struct pms_error *pms_lint_gather_scope(const struct pms_lint *lint,
                                                     const struct pms_draft *draft,
                                                     const struct pms_draft_table *own,
                                                     struct pms_lint_scope *scope);

/* Whether some CPU takes both tables. */
bool pms_tables_meet(const struct pms_draft_table *a, const struct pms_draft_table *b);

static inline bool pms_is_core_unit(const char *pmu)
{
    return !*pmu || pms_equal(pmu, "cpu") || pms_starts_with(pmu, "cpu_");
}
