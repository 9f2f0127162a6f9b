#include "hardware/tables/lint.h"

static struct pms_error *add_table(const struct pms_draft *draft,
                                   const struct pms_draft_table *table,
                                   struct pms_lint_scope *scope)
{
    PMS_FOR_EACH (section, &table->sections)
        if (draft->sections.items[*section].kind <= PMS_ROW_METRIC)
            PMS_TRY(pms_vector_push(scope, (struct pms_lint_section){draft, *section}));
    return NULL;
}

struct pms_error *pms_lint_gather_scope(const struct pms_lint *lint, const struct pms_draft *draft,
                                        const struct pms_draft_table *own,
                                        struct pms_lint_scope *scope)
{
    PMS_TRY(add_table(draft, own, scope));
    for (const struct pms_draft *other = lint->drafts; other < lint->drafts + lint->draft_count;
         other++)
        PMS_FOR_EACH (table, &other->tables)
            /* A file that no CPU takes is checked against all that came with it. */
            if (table != own && (own->cpus.count ? pms_tables_meet(own, table) : other == draft))
                PMS_TRY(add_table(other, table, scope));
    return NULL;
}
