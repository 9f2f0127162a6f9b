#include "sampling/record/parents.h"

#include <errno.h>

#include "base/file.h"
#include "kernel/marks.h"

enum { BIRTHS_FOR_AN_ANCHOR = 4 };

static struct pms_parent *place_of(struct pms_parents *parents, int32_t tid)
{
    return &parents->places[(uint32_t)tid % PMS_LENGTH(parents->places)];
}

static bool is_anchored(const struct pms_parent *parent)
{
    return parent->births == BIRTHS_FOR_AN_ANCHOR;
}

static void forget(struct pms_parent *parent)
{
    if (is_anchored(parent))
        pms_close(&parent->anchor);
    parent->births = 0;
}

/* Where the anchor is refused, the parent's time is only left without stacks. */
void pms_parents_see_birth(struct pms_parents *parents, int32_t tid)
{
    struct pms_parent *parent = place_of(parents, tid);
    if (tid <= 0 || is_anchored(parent))
        return;
    *parent = (struct pms_parent){tid, parent->tid == tid ? parent->births + 1 : 1};
    if (is_anchored(parent))
        parent->anchor = pms_anchor_open(tid);
    /* Its end may have been reported already. */
    if (parent->anchor == -ESRCH)
        parent->births = 0;
}

void pms_parents_see_end(struct pms_parents *parents, int32_t tid)
{
    if (place_of(parents, tid)->tid == tid)
        forget(place_of(parents, tid));
}

void pms_parents_release(struct pms_parents *parents)
{
    for (size_t i = 0; i < PMS_LENGTH(parents->places); i++)
        forget(&parents->places[i]);
}
