#include "cli/tables/tables.h"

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
    status = all ? cli_fail(pms_uninstall_table(NULL)) : 0;
    for (; *wanted; wanted++)
        status |= cli_fail(pms_uninstall_table(*wanted));
    return status;
}
