#include "cli/tables/tables.h"

#include "hardware/context/built_in.h"

int tables_main(int argc, char **argv)
{
    static const struct cli_subcommand subcommands[] = {
        {"add", tables_add_main, "install a vendor's or the kernel's tables"},
        {"remove", tables_remove_main, "remove added tables"},
        {"list", tables_list_main, "show the installed tables"},
        {"update", tables_update_main, "fetch the newest tables of the kernel and of Intel"},
        {"lint", tables_lint_main, "check tables, and list the conflicts between them"},
        {"export", tables_export_main, "write any table as perf's JSON"},
        {0},
    };
    return cli_dispatch(subcommands, argc, argv);
}

struct pms_error *added_folder(struct pms_arena *arena, const char **folder)
{
    PMS_TRY(pms_store_added_folder(arena, folder));
    return *folder ? NULL
                   : pms_error_new(PMS_ERROR_NOT_FOUND,
                                   "there is no place for tables: set XDG_DATA_HOME or HOME");
}

void note_problem_limit(const struct pms_table_draft *draft)
{
    for (size_t severity = 0; severity < PMS_SEVERITIES; severity++)
        if (draft->problem_counts[severity] >= PMS_MAX_PROBLEMS)
            cli_note("only the first %d problems of a kind are listed", PMS_MAX_PROBLEMS);
}

struct pms_error *note_problems(const struct pms_table_draft *draft)
{
    PMS_FOR_EACH (problem, &draft->problems) {
        PMS_SCOPED(pms_text_release) struct pms_text text = {0};
        pms_problem_format(draft, problem, &text);
        PMS_TRY(pms_text_check(&text));
        cli_note("%s", pms_text_string(&text));
    }
    note_problem_limit(draft);
    return NULL;
}

struct pms_error *readings_begin(struct readings *readings, size_t most)
{
    readings->drafts = PMS_NEED(pms_arena_new(&readings->arena, struct pms_table_draft, most));
    readings->sources = PMS_NEED(pms_arena_new(&readings->arena, struct pms_sources, most));
    readings->room = most;
    return pms_built_in_index(&readings->built_in);
}

struct pms_error *readings_read_next(struct readings *readings, bool thorough)
{
    size_t next = readings->count++;
    readings->drafts[next] =
        (struct pms_table_draft){&readings->sources[next], &readings->built_in, thorough};
    return pms_draft_read(&readings->drafts[next]);
}

/* A table that is installed under this name, or else a path. */
static struct pms_error *load(struct readings *readings, const char *operand)
{
    struct pms_sources *sources = &readings->sources[readings->count];
    PMS_SCOPED(pms_vector_release) struct pms_strings folders = {0};
    const char *added;
    PMS_TRY(pms_store_added_folder(&readings->arena, &added));
    if (added)
        PMS_TRY(pms_vector_push(&folders, added));
    PMS_TRY(pms_store_packaged_folders(&readings->arena, &folders));
    bool is_path = strchr(operand, '/') || access(operand, F_OK) == 0;
    for (size_t i = 0; i < folders.count && !is_path && !sources->origin; i++)
        PMS_TRY(pms_error_ignore(pms_store_sources(folders.items[i], operand, sources),
                                 PMS_ERROR_NOT_FOUND));
    if (!is_path && !sources->origin)
        return pms_error_new(PMS_ERROR_NOT_FOUND, "'%s' is neither a file nor an installed table",
                             operand);
    return is_path ? pms_sources_gather(sources, operand, NULL) : NULL;
}

static int newest_first(const void *a, const void *b)
{
    return PMS_COMPARE(((const struct pms_sources *)b)->header.added,
                       ((const struct pms_sources *)a)->header.added);
}

static struct pms_error *read_added(struct readings *readings, bool thorough)
{
    const char *folder;
    PMS_SCOPED(pms_vector_release) struct pms_strings names = {0};
    PMS_TRY(added_folder(&readings->arena, &folder));
    PMS_TRY(pms_store_names(&readings->arena, folder, &names));
    PMS_TRY(readings_begin(readings, names.count));
    for (size_t i = 0; i < names.count; i++)
        PMS_TRY(pms_store_sources(folder, names.items[i], &readings->sources[i]));
    qsort(readings->sources, names.count, sizeof(*readings->sources), newest_first);
    while (readings->count < names.count)
        PMS_TRY(readings_read_next(readings, thorough));
    return NULL;
}

struct pms_error *readings_read_all(struct readings *readings, char *const *operands, bool thorough)
{
    size_t count = 0;
    while (operands[count])
        count++;
    if (!count)
        return read_added(readings, thorough);
    PMS_TRY(readings_begin(readings, count));
    /* As with --tables, the last one given wins a tie. */
    while (count) {
        PMS_TRY(load(readings, operands[--count]));
        PMS_TRY(readings_read_next(readings, thorough));
    }
    return NULL;
}

void readings_release(struct readings *readings)
{
    for (size_t i = 0; i < readings->count; i++)
        pms_table_draft_release(&readings->drafts[i]);
    for (size_t i = 0; i < readings->room; i++)
        pms_sources_release(&readings->sources[i]);
    pms_arena_release(&readings->arena);
}
