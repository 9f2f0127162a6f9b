#include "render/width.h"

#include <wchar.h>

/* Latin letters, box drawings and bars are common enough to be worth not loading a locale for. */
static bool is_narrow(uint32_t code)
{
    return code < 0x300 || (code >= 0x2500 && code < 0x25a0);
}

static size_t character_width(struct pms_text *text, const char *bytes, size_t length)
{
    uint32_t code = (unsigned char)*bytes & (0x7fU >> length);
    for (size_t i = 1; i < length; i++)
        code = code << 6 | (bytes[i] & 0x3f);
    if (is_narrow(code))
        return 1;
    text->unicode = text->unicode ?: newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    locale_t previous = uselocale(text->unicode);
    int width = wcwidth((wchar_t)code);
    uselocale(previous);
    return width < 0 ? 1 : (size_t)width;
}

size_t pms_text_advance(struct pms_text *text, size_t *at, size_t end, size_t most)
{
    const char *bytes = text->bytes;
    size_t next = *at, plain_end = end - next > most ? next + most : end;
    for (uint64_t word; next + sizeof(word) <= plain_end; next += sizeof(word)) {
        memcpy(&word, bytes + next, sizeof(word));
        if (word & UINT64_C(0x8080808080808080))
            break;
    }
    while (next < plain_end && !(bytes[next] & 0x80))
        next++;
    size_t used = next - *at;
    while (next < end) {
        size_t length = 1;
        while (length < 4 && next + length < end && (bytes[next + length] & 0xc0) == 0x80)
            length++;
        size_t width = length == 1 ? 1 : character_width(text, bytes + next, length);
        if (width > most - used)
            break;
        used += width;
        next += length;
    }
    *at = next;
    return used;
}

void pms_text_align_left(struct pms_text *text, size_t start, size_t width)
{
    size_t used = pms_text_width(text, start);
    if (used < width)
        pms_text_repeat(text, ' ', width - used);
}

void pms_text_align_right(struct pms_text *text, size_t start, size_t width)
{
    size_t used = pms_text_width(text, start);
    if (used < width)
        pms_text_splice(text, start, start, ' ', width - used);
}
