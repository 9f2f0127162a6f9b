/*
 * A growing byte buffer. A zeroed one is empty. Appending never reports failure: running out of
 * memory sets `failed`, which pms_text_check() turns into an error at the end.
 * Numbers are written the same in every locale.
 */
#pragma once

#include <locale.h>
#include <stdarg.h>

#include "base/error.h"

struct pms_text {
    char *bytes;
    size_t length, capacity;
    bool failed;
    locale_t unicode; /* loaded when the width of an unusual character is first needed */
};

bool pms_text_grow(struct pms_text *text, size_t extra);

/* Whether `extra` bytes and a NUL can be written at bytes + length. */
static inline bool pms_text_reserve(struct pms_text *text, size_t extra)
{
    return text->capacity - text->length > extra || pms_text_grow(text, extra);
}

static inline void pms_text_append(struct pms_text *text, const void *bytes, size_t size)
{
    if (size && pms_text_reserve(text, size)) {
        memcpy(text->bytes + text->length, bytes, size);
        text->length += size;
    }
}

static inline void pms_text_add(struct pms_text *text, const char *string)
{
    pms_text_append(text, string, strlen(string));
}

static inline void pms_text_char(struct pms_text *text, char character)
{
    if (pms_text_reserve(text, 1))
        text->bytes[text->length++] = character;
}

void pms_text_repeat(struct pms_text *text, char character, size_t count);
PMS_PRINTF(2, 3) void pms_text_printf(struct pms_text *text, const char *format, ...);
PMS_PRINTF(2, 0) void pms_text_vprintf(struct pms_text *text, const char *format, va_list list);

/* Replaces the bytes from `from` up to `to` with `count` of a character. */
void pms_text_splice(struct pms_text *text, size_t from, size_t to, char character, size_t count);

void pms_text_unsigned(struct pms_text *text, uint64_t value);
void pms_text_signed(struct pms_text *text, int64_t value);
/* Lower case, without "0x". */
void pms_text_hex(struct pms_text *text, uint64_t value);
/* Like "%.*f", with at most nine decimals. */
void pms_text_fixed(struct pms_text *text, double value, unsigned decimals);
/* The same, with commas between thousands. */
void pms_text_grouped(struct pms_text *text, double value, unsigned decimals);
/* Whole numbers exactly, others to 15 significant digits. */
void pms_text_real(struct pms_text *text, double value);

/* The contents with a NUL after them, until the next append. */
const char *pms_text_string(struct pms_text *text);

PMS_MUST_USE struct pms_error *pms_text_check(const struct pms_text *text);
void pms_text_release(struct pms_text *text);
