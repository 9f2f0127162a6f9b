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

struct pms_error *pms_name_kind(struct pms_name_kinds *kinds, uint32_t comm, bool is_process,
                                uint32_t *kind)
{
    if (comm >= kinds->by_comm.count)
        PMS_TRY(pms_vector_resize(&kinds->by_comm, (size_t)comm + 1));
    if (!is_process && !kinds->by_comm.items[comm])
        PMS_TRY(find_stem(kinds, comm));
    *kind = is_process ? 2 * comm + 1 : 2 * kinds->by_comm.items[comm];
    return NULL;
}

void pms_name_kinds_release(struct pms_name_kinds *kinds)
{
    pms_intern_release(&kinds->stems);
    pms_vector_release(&kinds->by_comm);
}
