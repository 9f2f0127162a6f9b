#include "hardware/install/draft_set.h"

#include "hardware/context/built_in.h"

static struct pms_error *make_room(struct pms_draft_set *set, size_t most)
{
    set->drafts = PMS_NEED(pms_arena_new(&set->arena, struct pms_draft, most));
    set->sources = PMS_NEED(pms_arena_new(&set->arena, struct pms_sources, most));
    set->room = most;
    return pms_built_in_index(&set->built_in);
}

static struct pms_error *read_next(struct pms_draft_set *set, bool thorough)
{
    size_t next = set->count++;
    set->drafts[next] = (struct pms_draft){&set->sources[next], &set->built_in, thorough};
    return pms_draft_read(&set->drafts[next]);
}

/* A table that is installed under this name, or else a path. */
static struct pms_error *load(struct pms_draft_set *set, const char *name)
{
    struct pms_sources *sources = &set->sources[set->count];
    PMS_SCOPED(pms_vector_release) struct pms_strings folders = {0};
    PMS_TRY(pms_store_folders(&set->arena, &folders));
    bool is_path = strchr(name, '/') || access(name, F_OK) == 0;
    for (size_t i = 0; i < folders.count && !is_path && !sources->origin; i++)
        PMS_TRY(pms_error_ignore(pms_store_sources(folders.items[i], name, sources),
                                 PMS_ERROR_NOT_FOUND));
    if (!is_path && !sources->origin)
        return pms_error_new(PMS_ERROR_NOT_FOUND, "'%s' is neither a file nor an installed table",
                             name);
    return is_path ? pms_sources_gather(sources, name, NULL) : NULL;
}

static int newest_first(const void *a, const void *b)
{
    return PMS_COMPARE(((const struct pms_sources *)b)->header.added,
                       ((const struct pms_sources *)a)->header.added);
}

static struct pms_error *read_added(struct pms_draft_set *set, bool thorough)
{
    const char *folder;
    PMS_SCOPED(pms_vector_release) struct pms_strings names = {0};
    PMS_TRY(pms_store_need_added_folder(&set->arena, &folder));
    PMS_TRY(pms_store_names(&set->arena, folder, &names));
    PMS_TRY(make_room(set, names.count));
    for (size_t i = 0; i < names.count; i++)
        PMS_TRY(pms_store_sources(folder, names.items[i], &set->sources[i]));
    qsort(set->sources, names.count, sizeof(*set->sources), newest_first);
    while (set->count < names.count)
        PMS_TRY(read_next(set, thorough));
    return NULL;
}

struct pms_error *pms_draft_set_read(struct pms_draft_set *set, char *const *names, bool thorough)
{
    size_t count = 0;
    while (names[count])
        count++;
    if (!count)
        return read_added(set, thorough);
    PMS_TRY(make_room(set, count));
    /* As with --tables, the last one given wins a tie. */
    while (count) {
        PMS_TRY(load(set, names[--count]));
        PMS_TRY(read_next(set, thorough));
    }
    return NULL;
}

struct pms_error *pms_draft_set_read_path(struct pms_draft_set *set, const char *path,
                                          const char *origin)
{
    PMS_TRY(make_room(set, 1));
    PMS_TRY(pms_sources_gather(set->sources, path, origin));
    return read_next(set, false);
}

void pms_draft_set_release(struct pms_draft_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        pms_draft_release(&set->drafts[i]);
    for (size_t i = 0; i < set->room; i++)
        pms_sources_release(&set->sources[i]);
    pms_arena_release(&set->arena);
}
