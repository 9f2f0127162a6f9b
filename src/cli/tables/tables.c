#include "cli/tables/tables.h"

int tables_main(int argc, char **argv)
{
    static const struct cli_subcommand subcommands[] = {
        {"add", tables_add_main, "install a vendor's or the kernel's tables"},
        {"remove", tables_remove_main, "remove added tables"},
        {"list", tables_list_main, "show the installed tables"},
        {"update", tables_update_main, "fetch the newest tables of Linux, Intel and Arm"},
        {"lint", tables_lint_main, "check tables, and list the conflicts between them"},
        {"export", tables_export_main, "write any table as perf's JSON"},
        {0},
    };
    return cli_dispatch(subcommands, argc, argv);
}

void note_problem_limit(const struct pms_draft *draft)
{
    for (size_t severity = 0; severity < PMS_SEVERITIES; severity++)
        if (draft->problem_counts[severity] >= PMS_MAX_PROBLEMS)
            cli_note("only the first %d problems of a kind are listed", PMS_MAX_PROBLEMS);
}

struct pms_error *note_problems(const struct pms_draft *draft)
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
