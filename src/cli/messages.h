/* What the command says on standard error, made safe for a terminal. */
#pragma once

#include "base/error.h"

enum { CLI_EXIT_FAILURE = 1, CLI_EXIT_USAGE = 2 };

/* "pmuscope: " and one or more lines. */
PMS_PRINTF(1, 2) void cli_note(const char *format, ...);

/* Prints and frees the error, and returns CLI_EXIT_FAILURE. Returns 0 for NULL. */
int cli_fail(struct pms_error *error);

/* Redraws a progress bar if standard error is a terminal. A fraction of 1 removes it. */
void cli_progress(const char *label, double fraction);
