#include <signal.h>

#include "cli/tables/tables.h"
#include "hardware/tables/tools.h"

static const char *const default_urls[] = {
    "https://github.com/torvalds/linux.git",
    "https://github.com/intel/perfmon.git",
};

/* A shallow clone without files, of which only the tables are then fetched. */
static struct pms_error *fetch(const char *url, const char *clone, bool *is_kernel)
{
    PMS_TRY(pms_tool_run((const char *[]){"git", "clone", "--progress", "--depth=1", "--no-local",
                                          "--filter=blob:none", "--no-checkout", "--no-tags",
                                          "--config=core.symlinks=false", "--", url, clone, NULL},
                         false));
    struct pms_error *absent = pms_tool_run(
        (const char *[]){"git", "-C", clone, "cat-file", "-e", ("HEAD:" PMS_KERNEL_TABLES), NULL},
        true);
    *is_kernel = !absent;
    PMS_TRY(pms_error_ignore(absent, PMS_ERROR_INVALID));
    const char *choose[] = {"git",       "-C",     clone,     "sparse-checkout", "set",
                            "--no-cone", "*.json", "*.plist", "mapfile.csv",     NULL};
    if (*is_kernel) {
        choose[6] = "/" PMS_KERNEL_TABLES "/";
        choose[7] = NULL;
    }
    PMS_TRY(pms_tool_run(choose, true));
    return pms_tool_run((const char *[]){"git", "-C", clone, "checkout", "--progress", NULL},
                        false);
}

/* The repository's own name. */
static const char *name_of(struct pms_arena *arena, const char *url)
{
    size_t end = strlen(url), start;
    while (end && url[end - 1] == '/')
        end--;
    if (end >= 4 && pms_starts_with(url + end - 4, ".git"))
        end -= 4;
    while (end && url[end - 1] == '/')
        end--;
    for (start = end; start && !strchr("/:", url[start - 1]);)
        start--;
    while (start < end && url[start] == '.')
        start++;
    return start == end ? "table"
                        : pms_arena_strndup(arena, url + start,
                                            PMS_MIN(end - start, PMS_LONGEST_TABLE_NAME));
}

/* What is stored and shown of a URL leaves out any user name and password. */
static const char *without_login(struct pms_arena *arena, const char *url)
{
    const char *host = strstr(url, "://");
    const char *at = host ? memrchr(host + 3, '@', strcspn(host + 3, "/")) : NULL;
    return at ? pms_arena_printf(arena, "%.*s%s", (int)(host + 3 - url), url, at + 1) : url;
}

static struct pms_error *update_from(const char *url, struct pms_machine *machine)
{
    PMS_SCOPED(pms_arena_release) struct pms_arena arena = {0};
    PMS_SCOPED(pms_scratch_remove) char *scratch = NULL;
    PMS_TRY(pms_scratch_create(&scratch));
    const char *origin = PMS_NEED(without_login(&arena, url));
    const char *name = PMS_NEED(name_of(&arena, origin));
    const char *clone = PMS_NEED(pms_arena_printf(&arena, "%s/%s", scratch, name));
    cli_note("fetching %s", origin);
    bool is_kernel = false;
    struct pms_error *error = fetch(url, clone, &is_kernel);
    if (error)
        return pms_error_wrap(error, "cannot fetch %s", origin);
    if (is_kernel)
        clone = PMS_NEED(pms_arena_printf(&arena, "%s/" PMS_KERNEL_TABLES, clone));
    return add_table(&(struct addition){clone, origin, .machine = machine});
}

static volatile sig_atomic_t interrupted;

static void note_interruption(int number)
{
    interrupted = number;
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
    /* Ctrl-C ends git, and the clone is then removed. */
    signal(SIGINT, note_interruption);
    for (size_t i = 0; i < count && !interrupted; i++)
        *status |= cli_fail(update_from(urls[i], machine));
    if (interrupted)
        *status = 128 + interrupted;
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
        "Fetch the newest tables of the kernel and of Intel with git, and add them. "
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
