#include "hardware/install/fetch.h"

#include "hardware/tables/store.h"

/* The folder in which a known repository keeps its tables, or NULL. */
static struct pms_error *find_tables(const struct pms_scratch *scratch, const char *clone,
                                     const char **folder)
{
    static const char *const known[] = {"HEAD:" PMS_KERNEL_TABLES, "HEAD:" PMS_ARM_TABLES};
    *folder = NULL;
    for (size_t i = 0; i < PMS_LENGTH(known) && !*folder; i++) {
        struct pms_error *absent = pms_scratch_run(
            scratch, (const char *[]){"git", "-C", clone, "cat-file", "-e", known[i], NULL}, true);
        *folder = absent ? NULL : known[i] + strlen("HEAD:");
        PMS_TRY(pms_error_ignore(absent, PMS_ERROR_INVALID));
    }
    return NULL;
}

/* A shallow clone without files, of which only the tables are then fetched. */
static struct pms_error *clone_tables(struct pms_fetch *fetch, const char *clone,
                                      const char **folder)
{
    const struct pms_scratch *scratch = &fetch->scratch;
    PMS_TRY(pms_scratch_run(scratch,
                            (const char *[]){"git", "clone", "--progress", "--depth=1",
                                             "--no-local", "--filter=blob:none", "--no-checkout",
                                             "--no-tags", "--config=core.symlinks=false", "--",
                                             fetch->url, clone, NULL},
                            false));
    PMS_TRY(find_tables(scratch, clone, folder));
    /* Intel's scripts come with test data, much of it wrong on purpose. */
    const char *choose[] = {"git",         "-C",           clone,    "sparse-checkout",
                            "set",         "--no-cone",    "*.json", "*.plist",
                            "mapfile.csv", "!/scripts/**", NULL};
    if (*folder) {
        choose[6] = PMS_NEED(pms_arena_printf(&fetch->arena, "/%s/", *folder));
        choose[7] = NULL;
    }
    PMS_TRY(pms_scratch_run(scratch, choose, true));
    return pms_scratch_run(
        scratch, (const char *[]){"git", "-C", clone, "checkout", "--progress", NULL}, false);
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

static const char *without_login(struct pms_arena *arena, const char *url)
{
    const char *host = strstr(url, "://");
    const char *at = host ? memrchr(host + 3, '@', strcspn(host + 3, "/")) : NULL;
    return at ? pms_arena_printf(arena, "%.*s%s", (int)(host + 3 - url), url, at + 1) : url;
}

struct pms_error *pms_fetch_prepare(struct pms_fetch *fetch, const char *url)
{
    fetch->url = url;
    fetch->origin = PMS_NEED(without_login(&fetch->arena, url));
    return pms_scratch_create(&fetch->scratch);
}

struct pms_error *pms_fetch_run(struct pms_fetch *fetch)
{
    const char *name = PMS_NEED(name_of(&fetch->arena, fetch->origin));
    const char *clone =
        PMS_NEED(pms_arena_printf(&fetch->arena, "%s/%s", fetch->scratch.path, name));
    const char *folder = NULL;
    struct pms_error *error = clone_tables(fetch, clone, &folder);
    if (error)
        return pms_error_wrap(error, "cannot fetch %s", fetch->origin);
    bool is_kernel = folder && pms_equal(folder, PMS_KERNEL_TABLES);
    fetch->tables =
        is_kernel ? PMS_NEED(pms_arena_printf(&fetch->arena, "%s/%s", clone, folder)) : clone;
    return NULL;
}

void pms_fetch_release(struct pms_fetch *fetch)
{
    pms_scratch_remove(&fetch->scratch);
    pms_arena_release(&fetch->arena);
}
