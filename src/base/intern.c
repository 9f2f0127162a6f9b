#include "base/intern.h"

/* Strings whose hashes collide take the next free hash. Leaves that one in `hash`. */
static size_t search(const struct pms_intern *table, const void *bytes, size_t size, uint64_t *hash)
{
    for (*hash = pms_hash_bytes(bytes, size);; ++*hash) {
        size_t id = pms_map_get(&table->by_hash, *hash);
        if (id == PMS_NONE)
            return id;
        const struct pms_interned *entry = &table->entries.items[id];
        if (entry->size == size && memcmp(entry->bytes, bytes, size) == 0)
            return id;
    }
}

size_t pms_intern_find(const struct pms_intern *table, const void *bytes, size_t size)
{
    uint64_t hash;
    return search(table, bytes, size, &hash);
}

struct pms_error *pms_intern_add(struct pms_intern *table, const void *bytes, size_t size,
                                 size_t *id)
{
    uint64_t hash;
    *id = search(table, bytes, size, &hash);
    if (*id != PMS_NONE)
        return NULL;
    const char *copy = PMS_NEED(pms_arena_strndup(&table->arena, bytes, size));
    PMS_TRY(pms_vector_reserve(&table->entries, 1));
    PMS_TRY(pms_map_put(&table->by_hash, hash, table->entries.count));
    *id = table->entries.count++;
    table->entries.items[*id] = (struct pms_interned){copy, size};
    return NULL;
}

void pms_intern_release(struct pms_intern *table)
{
    pms_vector_release(&table->entries);
    pms_map_release(&table->by_hash);
    pms_arena_release(&table->arena);
}
