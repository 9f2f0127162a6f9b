#include "cli/tables/tables.h"
#include "hardware/install/fetch.h"

static const char *const default_urls[] = {
    "https://github.com/torvalds/linux.git",
    "https://github.com/intel/perfmon.git",
    "https://git.gitlab.arm.com/telemetry-solution/telemetry-solution.git",
};

static struct pms_error *update_from(const char *url, struct pms_machine *machine)
{
    PMS_SCOPED(pms_fetch_release) struct pms_fetch fetch = {0};
    PMS_TRY(pms_fetch_prepare(&fetch, url));
    cli_note("fetching %s", fetch.origin);
    PMS_TRY(pms_fetch_run(&fetch));
    return add_table(fetch.tables, fetch.origin,
                     (struct pms_installation){.named_after = fetch.tables, .machine = machine});
}

static struct pms_error *update(const char *const *urls, size_t count, int *status)
{
    PMS_OWNED(pms_machine_free) struct pms_machine *machine = NULL;
    PMS_TRY(pms_machine_open(NULL, &machine));
    /* In a hook these name the user's own repository. */
    static const char *const inherited[] = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE",
                                            "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"};
    for (size_t i = 0; i < PMS_LENGTH(inherited); i++)
        unsetenv(inherited[i]);
    for (size_t i = 0; i < count; i++)
        *status |= cli_fail(update_from(urls[i], machine));
    return NULL;
}

int tables_update_main(int argc, char **argv)
{
    static const struct cli_option options[] = {
        {0, "from", "URL", cli_add_string, 0, "fetch from this git URL instead; may be repeated"},
        {0},
    };
    static const struct cli_option_group groups[] = {{options}, {0}};
    static const struct cli_syntax syntax = {
        "tables update", "[--from URL]...",
        "Fetch the newest tables of the kernel, Intel and Arm with git, and add them. "
        "Nothing else in pmuscope fetches tables.",
        groups};
    PMS_SCOPED(pms_vector_release) struct pms_strings urls = {0};
    int status = cli_parse(&syntax, argc, argv, &urls, NULL);
    if (status != CLI_PROCEED)
        return status;
    status = 0;
    return cli_fail(urls.count ? update(urls.items, urls.count, &status)
                               : update(default_urls, PMS_LENGTH(default_urls), &status))
               ?: status;
}
