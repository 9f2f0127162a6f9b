#include "sampling/stream/maps.h"

#include "sampling/stream/map_tree.h"

enum { HUGE_PAGE = 2 << 20 };

struct pms_error *pms_maps_new(struct pms_maps **maps, uint32_t *versions)
{
    *maps = PMS_NEED(malloc(sizeof(**maps)));
    **maps = (struct pms_maps){.users = 1, .version = ++*versions};
    return NULL;
}

static struct pms_error *make_private(struct pms_maps **maps, uint32_t *versions)
{
    struct pms_maps *old = *maps;
    if (old && old->users == 1)
        return NULL;
    PMS_TRY(pms_maps_new(maps, versions));
    if (old) {
        (*maps)->tree = pms_map_tree_share(old->tree);
        (*maps)->before_exec = pms_maps_share(old->before_exec);
        (*maps)->program_start = old->program_start;
        (*maps)->program_end = old->program_end;
    }
    pms_maps_drop(old);
    return NULL;
}

static const struct pms_mapped *overlapping(const struct pms_maps *maps,
                                            const struct pms_mapped *range)
{
    const struct pms_mapped *last = pms_map_tree_search(maps->tree, range->end - 1).at_or_below;
    return last && last->end > range->start ? last : NULL;
}

/* Takes the range out of one mapping that overlaps it. */
static struct pms_error *cut(struct pms_maps *maps, struct pms_mapped old,
                             const struct pms_mapped *range)
{
    struct pms_mapped below = old, above = old;
    below.end = range->start;
    above.start = range->end;
    PMS_TRY(pms_map_tree_remove(&maps->tree, old.start));
    if (below.start < below.end)
        PMS_TRY(pms_map_tree_insert(&maps->tree, below));
    return above.start < above.end ? pms_map_tree_insert(&maps->tree, above) : NULL;
}

struct pms_error *pms_maps_add(struct pms_maps **maps, struct pms_mapped mapped, uint32_t *versions)
{
    if (mapped.start >= mapped.end)
        return NULL;
    PMS_TRY(make_private(maps, versions));
    struct pms_maps *own = *maps;
    memset(own->gaps, 0, sizeof(own->gaps));
    if (mapped.is_file_code && !own->program_end) {
        own->program_start = mapped.start;
        own->program_end = mapped.end;
    }
    bool stale = own->before_exec && overlapping(own->before_exec, &mapped);
    for (const struct pms_mapped *old; (old = overlapping(own, &mapped)); stale = true)
        PMS_TRY(cut(own, *old, &mapped));
    if (stale)
        own->version = ++*versions;
    return pms_map_tree_insert(&own->tree, mapped);
}

bool pms_maps_hold_moved_code(const struct pms_maps *maps, const struct pms_mapped *anonymous)
{
    const struct pms_mapped *old = maps ? overlapping(maps, anonymous) : NULL;
    if (!old || !old->is_file_code)
        return false;
    if (anonymous->start >= maps->program_start && anonymous->end <= maps->program_end)
        return true;
    return (anonymous->start | anonymous->end) % HUGE_PAGE == 0 &&
           anonymous->start >= old->start - old->start % HUGE_PAGE &&
           anonymous->end <= old->end + -old->end % HUGE_PAGE;
}

struct pms_error *pms_maps_exec(struct pms_maps **maps, uint32_t *versions)
{
    struct pms_maps *old = *maps;
    if (!old)
        return NULL;
    PMS_TRY(pms_maps_new(maps, versions));
    (*maps)->before_exec = old;
    if (old->users == 1)
        pms_maps_drop(PMS_TAKE(old->before_exec));
    return NULL;
}

const struct pms_mapped *pms_maps_at_or_below(const struct pms_maps *maps, uint64_t address)
{
    maps = maps && !maps->tree ? maps->before_exec : maps;
    return maps ? pms_map_tree_search(maps->tree, address).at_or_below : NULL;
}

static const struct pms_mapped *find_own(struct pms_maps *maps, uint64_t address)
{
    for (size_t i = 0; i < PMS_LENGTH(maps->gaps); i++)
        if (address >= maps->gaps[i].start && address < maps->gaps[i].end)
            return NULL;
    struct pms_map_neighbours found = pms_map_tree_search(maps->tree, address);
    const struct pms_mapped *below = found.at_or_below;
    if (below && address < below->end)
        return below;
    maps->gaps[below != NULL] = (struct pms_gap){below ? below->end : 0, found.next_start};
    return NULL;
}

const struct pms_mapped *pms_maps_find(struct pms_maps *maps, uint64_t address)
{
    if (!maps)
        return NULL;
    const struct pms_mapped *mapped = find_own(maps, address);
    return mapped || !maps->before_exec ? mapped : find_own(maps->before_exec, address);
}

struct pms_maps *pms_maps_share(struct pms_maps *maps)
{
    if (maps)
        maps->users++;
    return maps;
}

void pms_maps_drop(struct pms_maps *maps)
{
    while (maps && !--maps->users) {
        struct pms_maps *older = maps->before_exec;
        pms_map_tree_drop(maps->tree);
        free(maps);
        maps = older;
    }
}
