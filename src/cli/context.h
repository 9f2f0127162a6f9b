/* The options that choose the machine and its tables. */
#pragma once

#include "cli/options.h"
#include "hardware/context/context.h"

struct cli_context {
    const char *machine, *die_map;
    struct pms_strings tables;
};

extern const struct cli_option cli_machine_options[]; /* --machine: for what counts nothing */
extern const struct cli_option cli_tables_options[];  /* --tables */
extern const struct cli_option cli_die_map_options[]; /* --die-map */

/* Also prints the warnings about the tables. */
PMS_MUST_USE struct pms_error *cli_context_open(const struct cli_context *options,
                                                struct pms_context **context);
/* The same, on a machine that the context takes over. NULL opens the one that was chosen. */
PMS_MUST_USE struct pms_error *cli_context_open_on(const struct cli_context *options,
                                                   struct pms_machine *machine,
                                                   struct pms_context **context);
/* The same choices, as the library takes them. */
struct pms_context_options cli_context_options(const struct cli_context *options);

void cli_context_release(struct cli_context *options);
