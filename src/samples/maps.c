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
    maps->lowest = PMS_MIN(maps->lowest, mapped.start);
    maps->highest = PMS_MAX(maps->highest, mapped.end - 1);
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
    **maps = (struct pms_maps){.users = 1, .version = ++*versions, .lowest = UINT64_MAX};
    return NULL;
}

static struct pms_error *make_private(struct pms_maps **maps, uint32_t *versions)
{
    struct pms_maps *old = *maps;
    if (old && old->users == 1)
        return NULL;
    struct copying copying = {0};
    PMS_TRY(pms_maps_new(&copying.to, versions));
    if (old)
        twalk_r(old->tree, copy_node, &copying);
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
    bool stale = false;
    for (struct pms_mapped **old; (old = tfind(&mapped, &own->tree, compare_ranges)); stale = true)
        PMS_TRY(cut(own, *old, &mapped));
    if (stale)
        own->version = ++*versions;
    return insert(own, mapped);
}

struct probe {
    uint64_t address;
    const struct pms_mapped **best;
};

/* The search passes the nearest mapping below the address on its way down the tree. */
static int compare_probe(const void *key, const void *node)
{
    const struct probe *probe = key;
    const struct pms_mapped *mapped = node;
    if (probe->address < mapped->start)
        return -1;
    *probe->best = mapped;
    return probe->address >= mapped->end;
}

const struct pms_mapped *pms_maps_at_or_below(const struct pms_maps *maps, uint64_t address)
{
    const struct pms_mapped *best = NULL;
    if (maps)
        tfind(&(struct probe){address, &best}, &maps->tree, compare_probe);
    return best;
}

const struct pms_mapped *pms_maps_find(const struct pms_maps *maps, uint64_t address)
{
    if (!maps || address < maps->lowest || address > maps->highest)
        return NULL;
    const struct pms_mapped *mapped = pms_maps_at_or_below(maps, address);
    return mapped && address < mapped->end ? mapped : NULL;
}

struct pms_maps *pms_maps_share(struct pms_maps *maps)
{
    if (maps)
        maps->users++;
    return maps;
}

void pms_maps_drop(struct pms_maps *maps)
{
    if (!maps || --maps->users)
        return;
    tdestroy(maps->tree, free);
    free(maps);
}
