/* Any table as perf's JSON. */
#pragma once

#include "hardware/tables/draft.h"

struct pms_exported_file {
    const char *path; /* below perf's pmu-events/arch */
    struct pms_text text;
};

/* A zeroed one is empty. */
struct pms_export {
    PMS_VECTOR(struct pms_exported_file) files; /* a mapfile.csv has rows only, and no header */
    struct pms_strings left_out;                /* the names that perf would get wrong */
    struct pms_expr formula;
    struct pms_arena arena;
};

/* Adds the draft's tables. `architecture` is for those that do not show theirs. */
PMS_MUST_USE struct pms_error *
pms_export_tree(struct pms_export *export, const struct pms_draft *draft, const char *architecture);

/* Appends the table's events, metrics and rules as members of an array. `written` has those that it
 * holds already, which win over their namesakes. */
PMS_MUST_USE struct pms_error *pms_export_rows(struct pms_export *export,
                                               const struct pms_draft *draft,
                                               const struct pms_draft_table *table,
                                               struct pms_intern *written, struct pms_text *out);

void pms_export_release(struct pms_export *export);
