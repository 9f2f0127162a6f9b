/*
 * How `pmuscope stat --regions` instructs the programs that it runs, and gets their reports. The
 * variable holds lines of a letter and a value: e events, M metrics, m a definition, t a table, f
 * the format's number, and o the report's file: stat's process id, an inherited descriptor, and
 * that file's inode. Each process appends its report to that file.
 */
#pragma once

#include <pmuscope/region.h>

#include "base/arena.h"
#include "base/text.h"
#include "base/vector.h"

#define PMS_REGIONS_VARIABLE "PMUSCOPE_REGIONS"

struct pms_instructions {
    struct pms_strings events, metrics, definitions, tables;
    enum pms_print_format format;
    const char *report; /* NULL when there are no instructions */
    struct pms_arena arena;
};

/* The program's side. */
PMS_MUST_USE struct pms_error *pms_instructions_read(struct pms_instructions *instructions);
PMS_MUST_USE struct pms_error *pms_instructions_answer(const struct pms_instructions *instructions,
                                                       const struct pms_text *report);
void pms_instructions_release(struct pms_instructions *instructions);

/* The side of `stat`. Makes the report's file, which commands inherit, and their NAME=VALUE. */
PMS_MUST_USE struct pms_error *pms_instructions_give(const struct pms_instructions *instructions,
                                                     int *report_fd, struct pms_text *variable);

/* Appends the reports of all processes as one; nothing if none came. */
PMS_MUST_USE struct pms_error *pms_reports_collect(int report_fd, enum pms_print_format format,
                                                   struct pms_text *out);
