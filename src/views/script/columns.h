/* Numbers in fixed columns. They are most of a sample's line, and printf is ten times slower. */
#pragma once

#include "base/text.h"

enum { PMS_HEX_COLUMN = 16 };

/* Like "%16lx", without a NUL. */
static inline void pms_write_hex_column(char *column, uint64_t value)
{
    memset(column, ' ', PMS_HEX_COLUMN);
    char *digit = column + PMS_HEX_COLUMN;
    do
        *--digit = "0123456789abcdef"[value % 16];
    while (value /= 16);
}

static inline void pms_add_hex_column(struct pms_text *out, uint64_t value)
{
    if (pms_text_reserve(out, PMS_HEX_COLUMN)) {
        pms_write_hex_column(out->bytes + out->length, value);
        out->length += PMS_HEX_COLUMN;
    }
}

/* Like "%*lu" or "%0*lu", for a width of up to 20. */
static inline void pms_add_decimal_column(struct pms_text *out, uint64_t value, size_t width,
                                          char fill)
{
    enum { LONGEST = 20 };
    char digits[2 * LONGEST];
    size_t first = LONGEST;
    memset(digits, fill, sizeof(digits));
    do
        digits[--first] = (char)('0' + value % 10);
    while (value /= 10);
    first = PMS_MIN(first, LONGEST - width);
    if (pms_text_reserve(out, LONGEST)) {
        memcpy(out->bytes + out->length, digits + first, LONGEST);
        out->length += LONGEST - first;
    }
}
