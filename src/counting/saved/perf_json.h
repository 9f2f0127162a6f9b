/* Rows of `perf stat -j`. */
#pragma once

#include "counting/saved/reader.h"

/*
 * Reads the current line, if it is one flat object without escapes. Many of perf's lines are not
 * JSON: they have decimal commas, a bare nan, or no closing brace after the last column.
 */
PMS_MUST_USE struct pms_error *pms_saved_read_perf_line(struct pms_saved *saved, bool *flat,
                                                        bool *later);

/* Does nothing for an object that is no count. `later` is as for pms_saved_add_perf_row(). */
PMS_MUST_USE struct pms_error *pms_saved_read_perf_object(struct pms_saved *saved,
                                                          json_object *object, bool *later);
