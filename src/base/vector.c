#include "base/vector.h"

struct __attribute__((may_alias)) any_vector PMS_VECTOR_OF(char);

struct pms_error *pms_vector_grow(void *vector, size_t extra, size_t item_size)
{
    struct any_vector *any = vector;
    size_t needed;
    if (__builtin_add_overflow(any->count, extra, &needed))
        return pms_error_no_memory();
    size_t capacity = PMS_MAX(needed, PMS_MAX(any->capacity * 2, 8));
    any->items = PMS_NEED(reallocarray(any->items, capacity, item_size));
    any->capacity = capacity;
    return NULL;
}

struct pms_error *pms_vector_set_count(void *vector, size_t count, size_t item_size)
{
    struct any_vector *any = vector;
    if (count > any->capacity)
        PMS_TRY(pms_vector_grow(vector, count - any->count, item_size));
    if (count > any->count)
        memset(any->items + any->count * item_size, 0, (count - any->count) * item_size);
    any->count = count;
    return NULL;
}

void pms_vector_release(void *vector)
{
    struct any_vector *any = vector;
    free(any->items);
    *any = (struct any_vector){0};
}

int pms_compare_ints(const void *a, const void *b)
{
    return PMS_COMPARE(*(const int *)a, *(const int *)b);
}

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
