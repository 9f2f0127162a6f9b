/* Adding tables to a folder of installed ones, and taking them out. */
#pragma once

#include "hardware/machine/machine.h"
#include "hardware/tables/store.h"

struct pms_installation {
    const char *into;        /* a package's folder; NULL for the user's own */
    const char *name;        /* replaces the table of this name; if NULL, it is picked and set */
    const char *named_after; /* the path to pick a name from; NULL for the table's origin */
    struct pms_machine *machine;
    bool is_for_machine; /* set: some of the table applies there */
};

/* `sources` are the draft's own. A name that is picked lies in the draft's arena. */
PMS_MUST_USE struct pms_error *pms_install_table(struct pms_draft *draft,
                                                 struct pms_sources *sources,
                                                 struct pms_installation *installation);

/* Removes the added table of this name, or that was added from this path. NULL removes them all. */
PMS_MUST_USE struct pms_error *pms_uninstall_table(const char *wanted);
