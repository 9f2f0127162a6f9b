/* A quick test for text that needs no escaping. */
#pragma once

#include "base/common.h"

static inline bool pms_word_is_plain(uint64_t word, char but)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    uint64_t odd = word | (word - ' ' * ones) | (word + ones);
    if (but)
        odd |= ((word ^ (uint8_t)but * ones) - ones) | ((word ^ '"' * ones) - ones);
    return !(odd & 0x80 * ones);
}

/*
 * Whether all is printable ASCII; with a separator, also without that or a quote. Most text is, and
 * is then simply copied. It is read in pieces that may overlap, and must not be empty.
 */
static inline bool pms_is_plain(const char *text, size_t length, char separator)
{
    uint64_t word;
    if (length >= sizeof(word)) {
        for (size_t at = 0; at + sizeof(word) < length; at += sizeof(word)) {
            memcpy(&word, text + at, sizeof(word));
            if (!pms_word_is_plain(word, separator))
                return false;
        }
        memcpy(&word, text + length - sizeof(word), sizeof(word));
        return pms_word_is_plain(word, separator);
    }
    uint32_t first, last;
    if (length >= sizeof(first)) {
        memcpy(&first, text, sizeof(first));
        memcpy(&last, text + length - sizeof(last), sizeof(last));
    } else {
        first = last = (uint8_t)text[0] * 0x1010000U | (uint8_t)text[length / 2] * 0x100U |
                       (uint8_t)text[length - 1];
    }
    return pms_word_is_plain((uint64_t)first << 32 | last, separator);
}
