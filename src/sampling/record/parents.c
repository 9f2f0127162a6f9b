#include "sampling/record/parents.h"

#include "base/file.h"
#include "kernel/syscall.h"

enum { BIRTHS_TO_BE_SET_APART = 4 };

static struct pms_parent *place_of(struct pms_parents *parents, int32_t tid)
{
    return &parents->places[(uint32_t)tid % PMS_LENGTH(parents->places)];
}

static bool is_set_apart(const struct pms_parent *parent)
{
    return parent->births == BIRTHS_TO_BE_SET_APART;
}

static void forget(struct pms_parent *parent)
{
    if (is_set_apart(parent))
        pms_close(&parent->fd);
    parent->births = 0;
}

/* Where the event is refused, the parent's time is only left without stacks. */
void pms_parents_see_birth(struct pms_parents *parents, int32_t tid)
{
    struct pms_parent *parent = place_of(parents, tid);
    if (tid <= 0 || is_set_apart(parent))
        return;
    *parent = (struct pms_parent){tid, parent->tid == tid ? parent->births + 1 : 1};
    union pms_attr attr = {{PERF_TYPE_SOFTWARE, sizeof(attr), PERF_COUNT_SW_DUMMY, .disabled = 1,
                            .exclude_kernel = 1, .exclude_hv = 1}};
    if (is_set_apart(parent))
        parent->fd = pms_perf_open(&attr, (struct pms_open_site){tid, -1, -1}, -1);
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
