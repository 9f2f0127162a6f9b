/* Running git and tar, in a folder that is removed afterwards, even if a signal ends the process.
 */
#pragma once

#include "base/error.h"
#include "base/hold.h"

/* A private folder under $TMPDIR. Signals are held while it exists. A zeroed one can be removed. */
struct pms_scratch {
    char *path;
    struct pms_hold hold;
};

PMS_MUST_USE struct pms_error *pms_scratch_create(struct pms_scratch *scratch);

/*
 * Without a shell, and with nothing to read. Unless `quiet`, it writes to standard error. One of
 * the held signals ends it.
 */
PMS_MUST_USE struct pms_error *pms_scratch_run(const struct pms_scratch *scratch,
                                               const char *const *argv, bool quiet);

/* Removes it with its contents. Suits PMS_SCOPED. */
void pms_scratch_remove(struct pms_scratch *scratch);
