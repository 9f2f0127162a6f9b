/* What the commands of `tables` share. */
#pragma once

#include "cli/commands.h"
#include "cli/context.h"
#include "cli/messages.h"
#include "hardware/tables/store.h"

command_main tables_add_main, tables_remove_main, tables_list_main, tables_update_main,
    tables_lint_main, tables_export_main;

/* Sources, and the drafts read from them. A zeroed one is empty. */
struct readings {
    struct pms_index built_in;
    struct pms_sources *sources;
    struct pms_table_draft *drafts;
    size_t count, room;
    struct pms_arena arena;
};

/* Makes room for `most` of them. */
PMS_MUST_USE struct pms_error *readings_begin(struct readings *readings, size_t most);

/* Reads the sources that the caller has put at `sources[count]`. */
PMS_MUST_USE struct pms_error *readings_read_next(struct readings *readings, bool thorough);

/* Reads each of some paths or names of installed tables; without any, all that were added. */
PMS_MUST_USE struct pms_error *readings_read_all(struct readings *readings, char *const *operands,
                                                 bool thorough);

void readings_release(struct readings *readings);

/* Says so if the draft had more problems than it keeps. */
void note_problem_limit(const struct pms_table_draft *draft);

PMS_MUST_USE struct pms_error *note_problems(const struct pms_table_draft *draft);

/* The folder of the added tables; an error where there is none. */
PMS_MUST_USE struct pms_error *added_folder(struct pms_arena *arena, const char **folder);

struct addition {
    const char *path;
    const char *origin; /* NULL for the path itself */
    const char *name;   /* replaces the table of this name; NULL picks one from the path */
    const char *into;   /* NULL for the user's own folder */
    struct pms_machine *machine;
};

PMS_MUST_USE struct pms_error *add_table(const struct addition *addition);
