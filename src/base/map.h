/* A hash table from 64-bit keys to indexes, usually into a vector. A zeroed one is empty. */
#pragma once

#include "base/error.h"
#include "base/prefetch.h"

struct pms_map_slot {
    uint64_t key;
    size_t successor; /* the value plus one, so that zeroed memory is empty */
};

struct pms_map {
    struct pms_map_slot *slots;
    size_t count, mask;
};

static inline uint64_t pms_hash_mix(uint64_t value)
{
    unsigned __int128 product = (unsigned __int128)value * 0x9e3779b97f4a7c15U;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t pms_hash_bytes(const void *bytes, size_t size);

/* The slot that holds the key, or the empty one where it belongs. The map must have slots. */
static inline struct pms_map_slot *pms_map_probe(const struct pms_map *map, uint64_t key)
{
    size_t at = pms_hash_mix(key) & map->mask;
    while (map->slots[at].successor && map->slots[at].key != key)
        at = (at + 1) & map->mask;
    return &map->slots[at];
}

/* PMS_NONE when the key is absent. */
static inline size_t pms_map_get(const struct pms_map *map, uint64_t key)
{
    return map->slots ? pms_map_probe(map, key)->successor - 1 : PMS_NONE;
}

/* Starts to fetch what a look-up of the key will read. */
static inline void pms_map_prefetch(const struct pms_map *map, uint64_t key)
{
    if (map->slots)
        pms_prefetch(&map->slots[pms_hash_mix(key) & map->mask]);
}

/* Adds or replaces. The value must not be PMS_NONE. */
PMS_MUST_USE struct pms_error *pms_map_put(struct pms_map *map, uint64_t key, size_t value);

/* Empties the map and keeps its memory. */
void pms_map_clear(struct pms_map *map);
void pms_map_release(struct pms_map *map);
