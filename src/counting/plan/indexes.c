#include "counting/plan/plan.h"

static int compare_indexes(const void *a, const void *b)
{
    return PMS_COMPARE(*(const size_t *)a, *(const size_t *)b);
}

void pms_indexes_sort_unique(struct pms_indexes *indexes)
{
    pms_vector_sort(indexes, compare_indexes);
    size_t kept = 0;
    PMS_FOR_EACH (index, indexes)
        if (!kept || indexes->items[kept - 1] != *index)
            indexes->items[kept++] = *index;
    indexes->count = kept;
}
