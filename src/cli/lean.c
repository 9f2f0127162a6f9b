/*
 * Linked into `pmuscope` when that is static, which saves a quarter of the time of a short `stat`.
 * Distributions have no static libplist, so a run that may have to read Apple's files, or that has
 * a preloaded library, is handed to pmuscope-tables, the same commands linked dynamically.
 */
#include "cli/commands.h"
#include "hardware/tables/reader.h"

static char **command_line;

struct pms_error *cli_hand_over_if_needed(char **argv)
{
    command_line = argv;
    bool needed =
        pms_equal(argv[1], "tables") || pms_equal(argv[1], "eval") || getenv("LD_PRELOAD");
    for (char **word = argv + 2; *word && !pms_equal(*word, "--"); word++)
        needed |= pms_starts_with(*word, "--tables");
    return needed ? cli_run_helper("tables", argv) : NULL;
}

/* Reached when an added table's index is rebuilt after an upgrade, before anything is counted. */
struct pms_error *pms_read_kpep(__attribute__((unused)) struct pms_reader *reader)
{
    return cli_run_helper("tables", command_line);
}
