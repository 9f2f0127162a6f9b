#include "base/text.h"

#include <stdio.h>

bool pms_text_grow(struct pms_text *text, size_t extra)
{
    size_t capacity = PMS_MAX(text->length + extra + 1, PMS_MAX(text->capacity * 2, 256));
    char *bytes = text->failed || extra > SIZE_MAX / 2 ? NULL : realloc(text->bytes, capacity);
    if (!bytes) {
        text->failed = true;
        return false;
    }
    text->bytes = bytes;
    text->capacity = capacity;
    return true;
}

void pms_text_repeat(struct pms_text *text, char character, size_t count)
{
    if (pms_text_reserve(text, count)) {
        memset(text->bytes + text->length, character, count);
        text->length += count;
    }
}

void pms_text_printf(struct pms_text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    pms_text_vprintf(text, format, arguments);
    va_end(arguments);
}

void pms_text_vprintf(struct pms_text *text, const char *format, va_list list)
{
    /* glibc hands out its static "C" locale here: nothing is allocated. */
    locale_t previous = uselocale(newlocale(LC_ALL_MASK, "C", NULL));
    for (size_t needed = 64; pms_text_reserve(text, needed);) {
        size_t room = text->capacity - text->length;
        va_list arguments;
        va_copy(arguments, list);
        needed = (size_t)vsnprintf(text->bytes + text->length, room, format, arguments);
        va_end(arguments);
        if (needed < room) {
            text->length += needed;
            break;
        }
    }
    uselocale(previous);
}

static inline void add_digits(struct pms_text *text, uint64_t value, unsigned base, size_t at_least)
{
    char digits[20];
    size_t first = sizeof(digits);
    do {
        digits[--first] = "0123456789abcdef"[value % base];
        value /= base;
    } while (value);
    while (sizeof(digits) - first < at_least)
        digits[--first] = '0';
    pms_text_append(text, digits + first, sizeof(digits) - first);
}

void pms_text_unsigned(struct pms_text *text, uint64_t value)
{
    add_digits(text, value, 10, 1);
}

void pms_text_signed(struct pms_text *text, int64_t value)
{
    if (value < 0)
        pms_text_char(text, '-');
    pms_text_unsigned(text, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void pms_text_hex(struct pms_text *text, uint64_t value)
{
    add_digits(text, value, 16, 1);
}

static bool fits_integer(double value)
{
    return value > -1e18 && value < 1e18;
}

/* printf takes most of an interval's time when hundreds of counts are printed. */
void pms_text_fixed(struct pms_text *text, double value, unsigned decimals)
{
    static const uint32_t powers[] = {1,      10,      100,      1000,      10000,
                                      100000, 1000000, 10000000, 100000000, 1000000000};
    if (!fits_integer(value)) {
        pms_text_printf(text, "%.*f", (int)decimals, value);
        return;
    }
    double magnitude = __builtin_fabs(value);
    uint64_t whole = (uint64_t)magnitude;
    double scaled = (magnitude - (double)whole) * powers[decimals];
    uint64_t fraction = (uint64_t)scaled;
    double rest = scaled - (double)fraction;
    fraction += rest > 0.5 || (rest == 0.5 && (decimals ? fraction : whole) % 2);
    if (fraction == powers[decimals]) {
        whole++;
        fraction = 0;
    }
    if (value < 0 && (whole || fraction))
        pms_text_char(text, '-');
    add_digits(text, whole, 10, 1);
    if (decimals) {
        pms_text_char(text, '.');
        add_digits(text, fraction, 10, decimals);
    }
}

void pms_text_splice(struct pms_text *text, size_t from, size_t to, char character, size_t count)
{
    if (!pms_text_reserve(text, count > to - from ? count - (to - from) : 0))
        return;
    memmove(text->bytes + from + count, text->bytes + to, text->length - to);
    memset(text->bytes + from, character, count);
    text->length += count - (to - from);
}

void pms_text_grouped(struct pms_text *text, double value, unsigned decimals)
{
    size_t first = text->length;
    pms_text_fixed(text, value, decimals);
    if (text->failed || !__builtin_isfinite(value))
        return;
    first += text->bytes[first] == '-';
    size_t end = text->length - (decimals ? decimals + 1 : 0), commas = (end - first - 1) / 3;
    if (commas)
        pms_text_splice(text, end, end, ',', commas);
    for (; commas && !text->failed; commas--, end -= 3) {
        memmove(text->bytes + end - 3 + commas, text->bytes + end - 3, 3);
        text->bytes[end - 4 + commas] = ',';
    }
}

void pms_text_real(struct pms_text *text, double value)
{
    if (fits_integer(value) && value == (double)(int64_t)value)
        pms_text_signed(text, (int64_t)value);
    else
        pms_text_printf(text, "%.15g", value);
}

const char *pms_text_string(struct pms_text *text)
{
    if (!pms_text_reserve(text, 0))
        return "";
    text->bytes[text->length] = '\0';
    return text->bytes;
}

struct pms_error *pms_text_check(const struct pms_text *text)
{
    return text->failed ? pms_error_no_memory() : NULL;
}

void pms_text_release(struct pms_text *text)
{
    free(text->bytes);
    if (text->unicode)
        freelocale(text->unicode);
    *text = (struct pms_text){0};
}
