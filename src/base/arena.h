/* Memory for many small objects that die together. A zeroed arena is empty. NULL means no memory.
 */
#pragma once

#include "base/error.h"

struct pms_arena {
    struct pms_arena_block *blocks;
    char *next;
    size_t left, block_size;
};

/* Zeroed, and aligned to 8 bytes. A count of 0 still gives a pointer. */
void *pms_arena_alloc(struct pms_arena *arena, size_t count, size_t size);
#define pms_arena_new(arena, type, count)                                                          \
    ((__typeof__(type) *)pms_arena_alloc((arena), (count), sizeof(type)))

void *pms_arena_copy(struct pms_arena *arena, const void *items, size_t count, size_t size);
char *pms_arena_strndup(struct pms_arena *arena, const char *text, size_t length);
char *pms_arena_strdup(struct pms_arena *arena, const char *text);
PMS_PRINTF(2, 3) char *pms_arena_printf(struct pms_arena *arena, const char *format, ...);

/* Frees everything and leaves the arena empty. Suits PMS_SCOPED. */
void pms_arena_release(struct pms_arena *arena);
