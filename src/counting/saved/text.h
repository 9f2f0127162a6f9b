/* Reads what `perf stat` and `pmuscope stat` print for people, among whatever else was printed. */
#pragma once

#include "counting/saved/reader.h"

/* How well the current line shows that the file is such text. */
PMS_MUST_USE struct pms_error *pms_saved_weigh_text(struct pms_saved *saved,
                                                    enum pms_saved_evidence *evidence);

PMS_MUST_USE struct pms_error *pms_saved_read_text(struct pms_saved *saved, bool *found);
