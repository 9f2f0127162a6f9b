#pragma once

#include "counting/plan/analysis.h"
#include "render/table.h"

PMS_MUST_USE struct pms_error *plan_print_text(const struct pms_plan_analysis *analysis,
                                               struct pms_sink *sink);
PMS_MUST_USE struct pms_error *plan_print_csv(const struct pms_plan_analysis *analysis,
                                              struct pms_sink *sink);
void plan_print_json(const struct pms_plan_analysis *analysis, struct pms_text *out);

/* "fixed1", "3", or `none` for a member that takes no counter. */
void plan_counter_cell(struct pms_table *table, const struct pms_group_member *member,
                       const char *none);
