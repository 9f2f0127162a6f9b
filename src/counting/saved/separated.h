/* Lines that are cut at a separator: those of `perf stat -x`, and of our own --format csv. */
#pragma once

#include "counting/saved/reader.h"

/* Cuts saved->line into saved->fields, without the empty ones at its end. */
PMS_MUST_USE struct pms_error *pms_saved_cut_line(struct pms_saved *saved, const char *separator);

/* How well the current line shows that the file is from `perf stat -x`, and with what separator. */
PMS_MUST_USE struct pms_error *pms_saved_weigh_separated(struct pms_saved *saved,
                                                         enum pms_saved_evidence *evidence,
                                                         const char **separator);
PMS_MUST_USE struct pms_error *pms_saved_read_separated(struct pms_saved *saved, bool *found);

/* NULL unless the line is the header of our own CSV. */
const char *pms_saved_table_separator(const char *line);
PMS_MUST_USE struct pms_error *pms_saved_read_table(struct pms_saved *saved, bool *found);
