/* The checks that need whole tables. They add to the problems of drafts that were read thoroughly.
 */
#pragma once

#include "hardware/machine/machine.h"
#include "hardware/tables/draft.h"

struct pms_lint {
    struct pms_table_draft *drafts; /* the one that wins a tie first */
    size_t draft_count;
    struct pms_machine *machine; /* its PMUs, where a table is for them, say how wide fields are */
    /* Whether an event or metric exists without the drafts: generic, a driver's or installed. */
    struct pms_error *(*knows)(void *owner, const char *name, bool *known);
    void *owner;
};

/* Values that are too wide, and rules that nothing asks for. */
PMS_MUST_USE struct pms_error *pms_lint_rows(const struct pms_lint *lint);

/* Formulas that name neither an event nor a metric. */
PMS_MUST_USE struct pms_error *pms_lint_names(const struct pms_lint *lint);

/* Events and metrics that two tables for one CPU define differently, reported at the loser. */
PMS_MUST_USE struct pms_error *pms_lint_conflicts(const struct pms_lint *lint);

/* Whether some CPU takes both tables. */
bool pms_tables_meet(const struct pms_draft_table *a, const struct pms_draft_table *b);

static inline bool pms_is_core_unit(const char *pmu)
{
    return !*pmu || pms_equal(pmu, "cpu") || pms_starts_with(pmu, "cpu_");
}
