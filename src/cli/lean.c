/*
 * Linked into `pmuscope` when that is static, which saves a quarter of the time of a short `stat`.
 * Distributions have no static libplist. So before a command starts, it is handed to
 * pmuscope-count, which is linked dynamically, if it will compile tables or has a library
 * preloaded.
 */
#include "cli/commands.h"
#include "hardware/tables/reader.h"
#include "hardware/tables/store.h"

struct pms_error *cli_needs_libraries(char **argv, bool *needed)
{
    *needed = getenv("LD_PRELOAD");
    for (char **word = argv + 2; *word && !pms_equal(*word, "--"); word++)
        *needed |= pms_starts_with(*word, "--tables");
    return *needed ? NULL : pms_store_find_stale(needed);
}

/* Reached only if a table is replaced between that check and its use. */
struct pms_error *pms_read_kpep(struct pms_reader *reader)
{
    return pms_error_new(PMS_ERROR_INVALID, "%s changed while it was read; run the command again",
                         reader->file->path);
}
