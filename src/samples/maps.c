#include "samples/maps.h"

#include <search.h>

/* Mappings that overlap are equal. */
static int compare_ranges(const void *left, const void *right)
{
    const struct pms_mapped *a = left, *b = right;
    return a->end <= b->start ? -1 : a->start >= b->end;
}

static struct pms_error *insert(struct pms_maps *maps, struct pms_mapped mapped)
{
    struct pms_mapped *copy = PMS_NEED(malloc(sizeof(*copy)));
    *copy = mapped;
    memset(maps->gaps, 0, sizeof(maps->gaps));
    if (tsearch(copy, &maps->tree, compare_ranges))
        return NULL;
    free(copy);
    return pms_error_no_memory();
}

struct copying {
    struct pms_maps *to;
    struct pms_error *error;
};

static void copy_node(const void *node, VISIT visit, void *context)
{
    struct copying *copying = context;
    if ((visit == postorder || visit == leaf) && !copying->error)
        copying->error = insert(copying->to, **(struct pms_mapped *const *)node);
}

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
    struct copying copying = {0};
    PMS_TRY(pms_maps_new(&copying.to, versions));
    if (old) {
        twalk_r(old->tree, copy_node, &copying);
        copying.to->before_exec = pms_maps_share(old->before_exec);
    }
    pms_maps_drop(old);
    *maps = copying.to;
    return copying.error;
}

/* Takes the range out of one mapping that overlaps it. */
static struct pms_error *cut(struct pms_maps *maps, struct pms_mapped *old,
                             const struct pms_mapped *range)
{
    struct pms_mapped above = *old;
    above.start = range->end;
    if (old->start < range->start) {
        old->end = range->start;
    } else {
        tdelete(old, &maps->tree, compare_ranges);
        free(old);
    }
    return above.start < above.end ? insert(maps, above) : NULL;
}

struct pms_error *pms_maps_add(struct pms_maps **maps, struct pms_mapped mapped, uint32_t *versions)
{
    if (mapped.start >= mapped.end)
        return NULL;
    PMS_TRY(make_private(maps, versions));
    struct pms_maps *own = *maps;
    bool stale = own->before_exec && tfind(&mapped, &own->before_exec->tree, compare_ranges);
    for (struct pms_mapped **old; (old = tfind(&mapped, &own->tree, compare_ranges)); stale = true)
        PMS_TRY(cut(own, *old, &mapped));
    if (stale)
        own->version = ++*versions;
    return insert(own, mapped);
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

struct neighbours {
    const struct pms_mapped *at_or_below;
    uint64_t next_start;
};

struct probe {
    uint64_t address;
    struct neighbours *found;
};

/* The search passes the nearest mappings on both sides on its way down the tree. */
static int compare_probe(const void *key, const void *node)
{
    const struct probe *probe = key;
    const struct pms_mapped *mapped = node;
    if (probe->address < mapped->start) {
        probe->found->next_start = mapped->start;
        return -1;
    }
    probe->found->at_or_below = mapped;
    return probe->address >= mapped->end;
}

static struct neighbours neighbours_of(const struct pms_maps *maps, uint64_t address)
{
    struct neighbours found = {NULL, UINT64_MAX};
    if (maps)
        tfind(&(struct probe){address, &found}, &maps->tree, compare_probe);
    return found;
}

const struct pms_mapped *pms_maps_at_or_below(const struct pms_maps *maps, uint64_t address)
{
    return neighbours_of(maps && !maps->tree ? maps->before_exec : maps, address).at_or_below;
}

static const struct pms_mapped *find_own(struct pms_maps *maps, uint64_t address)
{
    for (size_t i = 0; i < PMS_LENGTH(maps->gaps); i++)
        if (address >= maps->gaps[i].start && address < maps->gaps[i].end)
            return NULL;
    struct neighbours found = neighbours_of(maps, address);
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
        tdestroy(maps->tree, free);
        free(maps);
        maps = older;
    }
}
