#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>

#ifndef __has_feature
#define __has_feature(name) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
/* A block for each object lets AddressSanitizer see overruns. */
enum { FIRST_BLOCK = 0, LARGEST_BLOCK = 0 };
#else
enum { FIRST_BLOCK = 2048, LARGEST_BLOCK = 1 << 20 };
#endif

struct pms_arena_block {
    struct pms_arena_block *previous;
};

static void *take(struct pms_arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        return NULL;
    bytes = (bytes + 7) & ~(size_t)7;
    if (!arena->blocks || bytes > arena->left) {
        arena->block_size = PMS_MIN(arena->block_size * 2 + FIRST_BLOCK, (size_t)LARGEST_BLOCK);
        size_t capacity = PMS_MAX(bytes, arena->block_size);
        struct pms_arena_block *block = malloc(sizeof(*block) + capacity);
        if (!block)
            return NULL;
        block->previous = arena->blocks;
        arena->blocks = block;
        arena->next = (char *)(block + 1);
        arena->left = capacity;
    }
    void *memory = arena->next;
    arena->next += bytes;
    arena->left -= bytes;
    return memory;
}

void *pms_arena_alloc(struct pms_arena *arena, size_t count, size_t size)
{
    void *memory = take(arena, count, size);
    return memory ? memset(memory, 0, count * size) : NULL;
}

void *pms_arena_copy(struct pms_arena *arena, const void *items, size_t count, size_t size)
{
    void *memory = take(arena, count, size);
    return memory && count ? memcpy(memory, items, count * size) : memory;
}

char *pms_arena_strndup(struct pms_arena *arena, const char *text, size_t length)
{
    char *copy = take(arena, length + 1, 1);
    if (copy)
        *(char *)mempcpy(copy, text, length) = '\0';
    return copy;
}

char *pms_arena_strdup(struct pms_arena *arena, const char *text)
{
    return pms_arena_strndup(arena, text, strlen(text));
}

char *pms_arena_printf(struct pms_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = length < 0 ? NULL : take(arena, (size_t)length + 1, 1);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, (size_t)length + 1, format, arguments);
        va_end(arguments);
    }
    return text;
}

void pms_arena_release(struct pms_arena *arena)
{
    while (arena->blocks) {
        struct pms_arena_block *block = arena->blocks;
        arena->blocks = block->previous;
        free(block);
    }
    *arena = (struct pms_arena){0};
}
