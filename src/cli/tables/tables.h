/* What the commands of `tables` share. */
#pragma once

#include "cli/commands.h"
#include "cli/context.h"
#include "cli/messages.h"
#include "hardware/install/draft_set.h"
#include "hardware/install/install.h"

command_main tables_add_main, tables_remove_main, tables_list_main, tables_update_main,
    tables_lint_main, tables_export_main;

/* Says so if the draft had more problems than it keeps. */
void note_problem_limit(const struct pms_draft *draft);

PMS_MUST_USE struct pms_error *note_problems(const struct pms_draft *draft);

/* Installs what is at the path, and says how that went. `origin` may be NULL. */
PMS_MUST_USE struct pms_error *add_table(const char *path, const char *origin,
                                         struct pms_installation installation);
