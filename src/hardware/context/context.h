#pragma once

#include <pmuscope/context.h>

#include "hardware/catalog/catalog.h"

struct pms_context {
    struct pms_machine *machine;
    struct pms_catalog *catalog; /* maps its indexes at the first lookup */
    const char *die_map;         /* or NULL */
    struct pms_strings warnings; /* about entries of the given tables that were left out */
    struct pms_arena arena;
    struct pms_context_index *indexes; /* of this run's tables, then of the installed ones */
};

PMS_DEFINE_OWNED(struct pms_context, pms_context_free)

/* Takes over the machine, even on failure. With NULL, opens the one that the options name. */
PMS_MUST_USE struct pms_error *pms_context_open_on(struct pms_machine *machine,
                                                   const struct pms_context_options *options,
                                                   struct pms_context **context);
