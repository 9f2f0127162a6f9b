/* Running git and tar, in a folder that is removed afterwards. */
#pragma once

#include "base/error.h"

/* Without a shell, and with nothing to read. Unless `quiet`, it writes to standard error. */
PMS_MUST_USE struct pms_error *pms_tool_run(const char *const *argv, bool quiet);

/* A private folder under $TMPDIR. */
PMS_MUST_USE struct pms_error *pms_scratch_create(char **path);

/* Removes it with its contents and frees the path, which may be NULL. Suits PMS_SCOPED. */
void pms_scratch_remove(char **path);
