#include "cli/tables/tables.h"

/* A table is known by its name, or by the path that it was added from. */
static struct pms_error *remove_one(struct pms_arena *arena, const char *folder,
                                    const struct pms_strings *names, const char *wanted)
{
    PMS_FOR_EACH (name, names)
        if (pms_equal(*name, wanted))
            return pms_store_remove(folder, *name);
    PMS_FREED char *absolute = realpath(wanted, NULL);
    PMS_FOR_EACH (name, names) {
        const char *origin;
        PMS_TRY(pms_store_origin(arena, folder, *name, &origin));
        if (*origin &&
            (pms_equal(origin, absolute ?: wanted) || pms_equal(pms_path_name(origin), wanted)))
            return pms_store_remove(folder, *name);
    }
    return pms_error_new(PMS_ERROR_NOT_FOUND,
                         "no added table is named '%s'; `pmuscope tables list` shows them", wanted);
}

static struct pms_error *remove_each(char *const *wanted, int *status)
{
    PMS_SCOPED(pms_arena_release) struct pms_arena arena = {0};
    PMS_SCOPED(pms_vector_release) struct pms_strings names = {0};
    const char *folder;
    PMS_TRY(added_folder(&arena, &folder));
    PMS_TRY(pms_store_names(&arena, folder, &names));
    if (!*wanted)
        PMS_FOR_EACH (name, &names)
            PMS_TRY(pms_store_remove(folder, *name));
    for (; *wanted; wanted++)
        *status |= cli_fail(remove_one(&arena, folder, &names, *wanted));
    return NULL;
}

int tables_remove_main(int argc, char **argv)
{
    static const struct cli_option options[] = {
        {0, "all", NULL, cli_set_true, 0, "remove every added table"}, {0}};
    static const struct cli_option_group groups[] = {{options}, {0}};
    static const struct cli_syntax syntax = {
        "tables remove",
        "NAME... | --all",
        "Remove added tables, by name or by the path that they were added from.",
        groups,
        .takes_operands = true,
    };
    bool all = false;
    char **wanted;
    int status = cli_parse(&syntax, argc, argv, &all, &wanted);
    if (status != CLI_PROCEED)
        return status;
    if (all == (*wanted != NULL))
        return cli_misuse(&syntax, "name the tables to remove, or give --all alone");
    status = 0;
    return cli_fail(remove_each(wanted, &status)) ?: status;
}
