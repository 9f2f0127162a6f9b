/* The options that fill a struct pms_target. */
#pragma once

#include <pmuscope/session.h>

#include "cli/options.h"

extern const struct cli_option cli_task_options[];   /* -p -t -i */
extern const struct cli_option cli_cpu_options[];    /* -a -C */
extern const struct cli_option cli_cgroup_options[]; /* --for-each-cgroup */
extern const struct cli_option cli_scope_options[];  /* -A and --per-... */
