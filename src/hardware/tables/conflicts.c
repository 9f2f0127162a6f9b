#include "hardware/catalog/layers.h"
#include "hardware/tables/lint.h"

struct side {
    struct pms_draft *draft;
    const struct pms_draft_table *table;
    const struct pms_draft_section *section;
};

static bool are_rivals(const struct pms_draft_section *a, const struct pms_draft_section *b)
{
    return a->kind == b->kind && a->kind <= PMS_ROW_METRIC &&
           (pms_equal(a->selector.pmu, b->selector.pmu) ||
            (a->kind == PMS_ROW_METRIC && (!*a->selector.pmu || !*b->selector.pmu))) &&
           pms_equal(a->selector.compat, b->selector.compat);
}

static struct pms_error *compare_sections(const struct side *winner, const struct side *loser)
{
    size_t number = (size_t)(winner->section - winner->draft->sections.items);
    PMS_FOR_EACH (lost, &loser->section->rows) {
        const struct pms_draft_row *won = pms_draft_find(winner->draft, number, lost->row.name);
        if (!won || pms_equal(won->row.value, lost->row.value))
            continue;
        const char *path = won->place.file->path;
        PMS_TRY(loser->section->kind == PMS_ROW_EVENT
                    ? pms_draft_report(loser->draft, lost->place, PMS_REMARK,
                                       "conflict: %s is %s here, but %s in %s, which wins",
                                       lost->row.name, lost->row.value, won->row.value, path)
                    : pms_draft_report(loser->draft, lost->place, PMS_REMARK,
                                       "conflict: %s has another formula in %s, which wins",
                                       lost->row.name, path));
    }
    return NULL;
}

/* `first` wins a tie. */
static struct pms_error *compare_tables(struct side first, struct side second)
{
    PMS_FOR_EACH (a, &first.table->sections) {
        PMS_FOR_EACH (b, &second.table->sections) {
            first.section = &first.draft->sections.items[*a];
            second.section = &second.draft->sections.items[*b];
            if (!are_rivals(first.section, second.section))
                continue;
            bool upset = pms_origin_rank(second.table->origin, second.section->kind) <
                         pms_origin_rank(first.table->origin, first.section->kind);
            PMS_TRY(upset ? compare_sections(&second, &first) : compare_sections(&first, &second));
        }
    }
    return NULL;
}

static struct pms_error *compare_drafts(struct pms_draft *first, struct pms_draft *second)
{
    PMS_FOR_EACH (a, &first->tables) {
        PMS_FOR_EACH (b, &second->tables) {
            /* A mapfile's own rows overlap by design, and only the first is taken. */
            bool rivals = first != second || (a < b && a->origin != b->origin);
            if (rivals && a->sections.count && b->sections.count && pms_tables_meet(a, b))
                PMS_TRY(compare_tables((struct side){first, a}, (struct side){second, b}));
        }
    }
    return NULL;
}

struct pms_error *pms_lint_conflicts(const struct pms_lint *lint)
{
    for (size_t first = 0; first < lint->draft_count; first++)
        for (size_t second = first; second < lint->draft_count; second++)
            PMS_TRY(compare_drafts(&lint->drafts[first], &lint->drafts[second]));
    return NULL;
}
