#include "base/map.h"

uint64_t pms_hash_bytes(const void *bytes, size_t size)
{
    const char *at = bytes;
    uint64_t hash = size, word;
    for (; size >= sizeof(word); at += sizeof(word), size -= sizeof(word)) {
        memcpy(&word, at, sizeof(word));
        hash = pms_hash_mix(hash ^ word) + 1;
    }
    word = 0;
    for (size_t i = 0; i < size; i++)
        word = word << 8 | (unsigned char)at[i];
    return pms_hash_mix(hash ^ word);
}

static struct pms_error *grow(struct pms_map *map)
{
    size_t capacity = map->slots ? (map->mask + 1) * 2 : 16;
    struct pms_map larger = {PMS_NEED(calloc(capacity, sizeof(*map->slots))), map->count,
                             capacity - 1};
    pms_prefault(larger.slots, capacity * sizeof(*larger.slots));
    for (size_t i = 0; map->slots && i <= map->mask; i++)
        if (map->slots[i].successor)
            *pms_map_probe(&larger, map->slots[i].key) = map->slots[i];
    free(map->slots);
    *map = larger;
    return NULL;
}

struct pms_error *pms_map_put(struct pms_map *map, uint64_t key, size_t value)
{
    if (map->count * 2 >= map->mask)
        PMS_TRY(grow(map));
    struct pms_map_slot *slot = pms_map_probe(map, key);
    map->count += !slot->successor;
    *slot = (struct pms_map_slot){key, value + 1};
    return NULL;
}

void pms_map_clear(struct pms_map *map)
{
    if (map->slots)
        memset(map->slots, 0, (map->mask + 1) * sizeof(*map->slots));
    map->count = 0;
}

void pms_map_release(struct pms_map *map)
{
    free(map->slots);
    *map = (struct pms_map){0};
}
