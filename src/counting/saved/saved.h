/* Reads saved counts: whatever `pmuscope stat` or `perf stat` printed. */
#pragma once

#include "base/text.h"
#include "counting/result/repeat.h"

#define PMS_MAX_SAVED_BYTES ((size_t)16 << 30)
/* Of objects and arrays in JSON. */
#define PMS_MAX_SAVED_DEPTH 32

struct pms_saved;

/* "-" is standard input. */
PMS_MUST_USE struct pms_error *pms_saved_open(const char *path, struct pms_saved **saved);

/* Takes over the contents, even on failure. `name` is for messages. */
PMS_MUST_USE struct pms_error *pms_saved_open_text(const char *name, struct pms_text *contents,
                                                   struct pms_saved **saved);

void pms_saved_free(struct pms_saved *saved);
PMS_DEFINE_OWNED(struct pms_saved, pms_saved_free)

/* Reads the file as `perf stat -x SEPARATOR`, where the separator would else be recognised. */
void pms_saved_use_separator(struct pms_saved *saved, const char *separator);

/*
 * The next run or interval, valid until the next call; NULL at the end. A file without any is an
 * error. The strings of its rows live as long as `saved`, and equal ones have the same address.
 */
PMS_MUST_USE struct pms_error *pms_saved_next(struct pms_saved *saved,
                                              const struct pms_result **result);

/* Whether the latest result is the first of its run: false for a later interval, and a summary. */
bool pms_saved_begins_run(const struct pms_saved *saved);

/* What the latest result says of the runs behind its means; NULL if it says nothing. */
const struct pms_stated_runs *pms_saved_stated_runs(const struct pms_saved *saved);

/* What the latest result counted; NULL if the file does not say. */
const char *pms_saved_title(const struct pms_saved *saved);
