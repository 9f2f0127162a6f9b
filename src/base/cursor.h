/*
 * Bounds-checked reading of binary data in the host's byte order. Reading past the end gives zeros
 * or NULL and sets `overrun`, so that a decoder checks once, when it is done.
 */
#pragma once

#include "base/common.h"

struct pms_cursor {
    const unsigned char *at;
    size_t left;
    bool overrun;
};

static inline struct pms_cursor pms_cursor_over(const void *bytes, size_t size)
{
    return (struct pms_cursor){bytes ? bytes : "", size, false};
}

/* The next `count` items, possibly unaligned. */
static inline const void *pms_cursor_take(struct pms_cursor *cursor, uint64_t count, size_t size)
{
    size_t bytes;
    if (PMS_UNLIKELY(__builtin_mul_overflow(count, size, &bytes) || bytes > cursor->left)) {
        cursor->overrun = true;
        cursor->left = 0;
        return NULL;
    }
    const void *taken = cursor->at;
    cursor->at += bytes;
    cursor->left -= bytes;
    return taken;
}

/* The same as a cursor of their own. */
static inline struct pms_cursor pms_cursor_split(struct pms_cursor *cursor, uint64_t count,
                                                 size_t size)
{
    const void *bytes = pms_cursor_take(cursor, count, size);
    return bytes ? pms_cursor_over(bytes, count * size) : *cursor;
}

/* What is left of a cursor after skipping some bytes. */
static inline struct pms_cursor pms_cursor_from(struct pms_cursor cursor, uint64_t offset)
{
    pms_cursor_take(&cursor, offset, 1);
    return cursor;
}

#define PMS_CURSOR_READER(name, type)                                                              \
    static inline type name(struct pms_cursor *cursor)                                             \
    {                                                                                              \
        type value = 0;                                                                            \
        const void *bytes = pms_cursor_take(cursor, 1, sizeof(value));                             \
        if (bytes)                                                                                 \
            memcpy(&value, bytes, sizeof(value));                                                  \
        return value;                                                                              \
    }

PMS_CURSOR_READER(pms_cursor_u8, uint8_t)
PMS_CURSOR_READER(pms_cursor_u16, uint16_t)
PMS_CURSOR_READER(pms_cursor_u32, uint32_t)
PMS_CURSOR_READER(pms_cursor_u64, uint64_t)

/* DWARF's unsigned number of seven bits a byte. */
static inline uint64_t pms_cursor_leb128(struct pms_cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0, byte = 0x80; byte & 0x80; shift += 7) {
        byte = pms_cursor_u8(cursor);
        value |= shift < 64 ? (uint64_t)(byte & 0x7f) << shift : 0;
    }
    return value;
}

/* A NUL-terminated string; "" when the NUL is missing. */
static inline const char *pms_cursor_string(struct pms_cursor *cursor)
{
    size_t length = cursor->left ? strnlen((const char *)cursor->at, cursor->left) : 0;
    const char *text = pms_cursor_take(cursor, length + 1, 1);
    return text ? text : "";
}
