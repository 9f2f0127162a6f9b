/* Tables as the readers yield them, with what was wrong in their files. */
#pragma once

#include "base/intern.h"
#include "base/suggest.h"
#include "hardware/catalog/index.h"
#include "hardware/expr/expr.h"
#include "hardware/tables/sources.h"

#define PMS_LONGEST_ROW_NAME 255
/* Further problems are only counted. */
#define PMS_MAX_PROBLEMS 10000

struct pms_place {
    const struct pms_imported_file *file;
    size_t offset; /* PMS_NONE for the file as a whole */
};

enum pms_severity {
    PMS_LEFT_OUT, /* an entry or a file could not be used */
    PMS_NOTICE,   /* the same, through no fault of the table */
    PMS_MISTAKE,  /* the table works, but not as its author meant */
    PMS_REMARK,   /* worth knowing, and may be meant */
    PMS_SEVERITIES,
};

struct pms_problem {
    struct pms_place place;
    size_t line; /* 0 for the file as a whole */
    enum pms_severity severity;
    const char *message;
};

/* The PMUs that a row is for, as in pms_index_section. NULL and "" choose nothing. */
struct pms_selector {
    const char *pmu, *compat, *cpus;
};

struct pms_draft_row {
    struct pms_catalog_row row;
    struct pms_place place;
    size_t line;
};

struct pms_draft_section {
    size_t table;
    enum pms_catalog_row_kind kind;
    struct pms_selector selector;
    PMS_VECTOR(struct pms_draft_row) rows;
};

struct pms_draft_table {
    const char *name, *architecture;
    enum pms_catalog_origin origin;
    struct pms_indexes sections;
    struct pms_strings cpus; /* of the mappings that choose it */
};

struct pms_draft_mapping {
    const char *cpus;
    size_t choice, table;
};

/* Start with the first three fields. The sources must outlive it. */
struct pms_draft {
    const struct pms_sources *sources;
    const struct pms_index *built_in; /* says which CPUs a vendor's file is for; may be NULL */
    bool thorough;                    /* also look for mistakes that leave nothing out */

    PMS_VECTOR(struct pms_draft_table) tables;
    PMS_VECTOR(struct pms_draft_section) sections;
    PMS_VECTOR(struct pms_draft_mapping) mappings;
    size_t row_counts[PMS_ROW_KINDS];
    PMS_VECTOR(struct pms_problem) problems;
    size_t problem_counts[PMS_SEVERITIES];

    struct pms_intern strings;      /* of every row, so that each is kept once */
    struct pms_intern section_keys; /* numbered like `sections` */
    struct pms_map row_numbers;     /* by section and name */
    struct pms_place counted;       /* lines were last counted up to here */
    size_t counted_lines;
    struct pms_expr formula;
    struct pms_arena arena;
};

/* Reads every file of the sources. What is wrong in them goes to `problems`, and is no error. */
PMS_MUST_USE struct pms_error *pms_draft_read(struct pms_draft *draft);

/* An error unless something usable was read. */
PMS_MUST_USE struct pms_error *pms_draft_require_rows(const struct pms_draft *draft);

/* Appends the index, to an empty text. */
PMS_MUST_USE struct pms_error *pms_draft_compile(struct pms_draft *draft, struct pms_text *index);

void pms_draft_release(struct pms_draft *draft);

/* Copies the row, whose NULL strings become "", or reports why it is left out. */
PMS_MUST_USE struct pms_error *pms_draft_add_row(struct pms_draft *draft, size_t table,
                                                 enum pms_catalog_row_kind kind,
                                                 struct pms_selector selector,
                                                 const struct pms_catalog_row *row,
                                                 struct pms_place place);

/* NULL when the section has no row of this name. */
const struct pms_draft_row *pms_draft_find(const struct pms_draft *draft, size_t section,
                                           const char *name);

PMS_MUST_USE PMS_PRINTF(4, 5) struct pms_error *pms_draft_report(struct pms_draft *draft,
                                                                 struct pms_place place,
                                                                 enum pms_severity severity,
                                                                 const char *format, ...);

/* `what` is "key" or the like. */
PMS_MUST_USE struct pms_error *pms_draft_report_unknown(struct pms_draft *draft,
                                                        struct pms_place place,
                                                        enum pms_severity severity,
                                                        const char *what,
                                                        const struct pms_suggestion *nearest);

/* Reports that `name` is left out because of the error, and frees it. Lack of memory is passed on.
 */
PMS_MUST_USE struct pms_error *pms_draft_refuse(struct pms_draft *draft, struct pms_place place,
                                                const char *name, struct pms_error *error);

/* Appends "FILE:LINE: MESSAGE". */
void pms_problem_format(const struct pms_draft *draft, const struct pms_problem *problem,
                        struct pms_text *out);
