#include "sampling/stream/name_kinds.h"

enum { LONGEST_STEM = 64 };

static struct pms_error *find_stem(struct pms_name_kinds *kinds, uint32_t comm)
{
    char stem[LONGEST_STEM];
    size_t length = 0;
    for (const char *at = kinds->comms->items[comm]; *at && length < sizeof(stem); at++)
        if (*at < '0' || *at > '9')
            stem[length++] = *at;
    PMS_TRY(pms_intern_number(&kinds->stems, stem, length, &kinds->by_comm.items[comm]));
    kinds->by_comm.items[comm]++;
    return NULL;
}

struct pms_error *pms_name_kind(struct pms_name_kinds *kinds, uint32_t comm, int32_t process,
                                uint32_t *kind)
{
    if (comm >= kinds->by_comm.count)
        PMS_TRY(pms_vector_resize(&kinds->by_comm, (size_t)comm + 1));
    if (process && !kinds->by_comm.items[comm])
        PMS_TRY(find_stem(kinds, comm));
    uint64_t name =
        (uint64_t)(uint32_t)process << 32 | (process ? kinds->by_comm.items[comm] : comm);
    size_t known = pms_map_get(&kinds->by_name, name);
    *kind = (uint32_t)(known == PMS_NONE ? kinds->by_name.count + 1 : known);
    return known == PMS_NONE ? pms_map_put(&kinds->by_name, name, *kind) : NULL;
}

void pms_name_kinds_release(struct pms_name_kinds *kinds)
{
    pms_intern_release(&kinds->stems);
    pms_vector_release(&kinds->by_comm);
    pms_map_release(&kinds->by_name);
}
