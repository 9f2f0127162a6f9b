/* Options that `mem report` and `c2c report` share. */
#pragma once

#include "cli/options.h"
#include "views/memory/names.h"

/* --top --show-all --no-source --full-symbols, for a struct pms_memory_style. */
extern const struct cli_option cli_list_options[];

/* Start the style's rows with this, and settle them once the format is known. */
#define CLI_ROWS_UNSET (SIZE_MAX - 1)

/* People get the worst few, and programs everything. */
void cli_settle_rows(struct pms_memory_style *style, enum pms_format format);

/* Turns a list of words into bits: the first of `words`, which ends with NULL, is bit 0. */
PMS_MUST_USE struct pms_error *cli_parse_words(const char *list, const char *const *words,
                                               unsigned *bits);
