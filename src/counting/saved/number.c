/* Numbers as perf prints them in any locale, and as spreadsheets save them again. */
#include <float.h>

#include "base/parse.h"
#include "counting/saved/reader.h"

#define LONGEST_NUMBER 63

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static size_t count_digits(const char *text)
{
    size_t count = 0;
    while (is_digit(text[count]))
        count++;
    return count;
}

/* The usual case, in which the digits and the power of ten are exact, and so is their quotient. */
static bool parse_plain(const char *text, double *value)
{
    uint64_t digits = 0, divisor = 1;
    const char *at = text;
    for (; is_digit(*at); at++)
        digits = digits * 10 + (uint64_t)(*at - '0');
    size_t length = (size_t)(at - text);
    if (*at == '.' || *at == ',') {
        at++;
        const char *rest = at + count_digits(at), *end = rest;
        while (end > at && end[-1] == '0')
            end--;
        for (; at < end; at++, length++, divisor *= 10)
            digits = digits * 10 + (uint64_t)(*at - '0');
        at = rest;
    }
    *value = (double)digits / (double)divisor;
    return !*at && length <= DBL_DIG;
}

bool pms_saved_parse_decimal(const char *text, double *value)
{
    if (!is_digit(*text))
        return false;
    if (parse_plain(text, value))
        return true;
    char copy[LONGEST_NUMBER + 1];
    size_t length = strspn(text, "0123456789.,eE+-");
    const char *rest = text + length + strspn(text + length, " ");
    if (length > LONGEST_NUMBER || rest[*rest == '%'])
        return false;
    for (size_t i = 0; i < length; i++)
        copy[i] = (char)(text[i] == ',' ? '.' : text[i]);
    copy[length] = '\0';
    return pms_parse_real(copy, value);
}

/* The mark between thousands, if three digits follow it; "" if there is none. */
static const char *grouping_mark(const char *text, bool whole, bool comma_separated)
{
    static const char *const marks[] = {",", ".", " ", "'", "\u00a0", "\u202f", "\u2019"};
    size_t lead = count_digits(text);
    for (size_t i = 0; lead && lead <= 3 && text[lead] && *text != '0' && i < PMS_LENGTH(marks);
         i++) {
        const char *group = text + lead + strlen(marks[i]);
        if (!pms_starts_with(text + lead, marks[i]) || count_digits(group) != 3)
            continue;
        if (group[3] == 'e' || group[3] == 'E')
            return "";
        /* 1.234 and 1,234 alone could be either. Where commas part the fields, points are decimal.
         */
        if (!group[3] && *marks[i] == '.')
            return whole && !comma_separated ? marks[i] : "";
        if (!group[3] && *marks[i] == ',')
            return whole || comma_separated ? marks[i] : "";
        return marks[i];
    }
    return "";
}

static bool parse_grouped(const char *text, const char *mark, double *value)
{
    char copy[LONGEST_NUMBER + 1];
    size_t length = 0, mark_length = strlen(mark);
    while (*text && length < LONGEST_NUMBER) {
        if (!pms_starts_with(text, mark))
            copy[length++] = *text++;
        else if (count_digits(text + mark_length) == 3)
            text += mark_length;
        else
            return false;
    }
    copy[length] = '\0';
    return !*text && pms_saved_parse_decimal(copy, value);
}

bool pms_saved_parse_value(const char *text, bool whole, bool comma_separated,
                           struct pms_count *count)
{
    if (*text == '<') {
        bool unsupported = pms_equal_any_case(text, "<not supported>");
        count->status = unsupported ? PMS_UNSUPPORTED : PMS_NOT_COUNTED;
        count->value = PMS_NO_VALUE;
        return unsupported || pms_equal_any_case(text, "<not counted>");
    }
    if (!is_digit(*text))
        return false;
    const char *mark = grouping_mark(text, whole, comma_separated);
    count->status = PMS_COUNTED;
    if (strchr(text, '%'))
        return false;
    return *mark ? parse_grouped(text, mark, &count->value)
                 : pms_saved_parse_decimal(text, &count->value);
}

uint64_t pms_saved_round(double value)
{
    return value >= 0 && value < 0x1p63 ? (uint64_t)(value + 0.5) : 0;
}

void pms_saved_set_coverage(struct pms_count *count, double running_ns, double percent)
{
    if (count->status != PMS_COUNTED)
        return;
    count->coverage = PMS_MAX(PMS_MIN(percent, 100), 0) / 100;
    count->running_ns = pms_saved_round(running_ns);
    count->enabled_ns = count->coverage > 0 ? pms_saved_round(running_ns / count->coverage) : 0;
    /* perf prints the estimate alone, so this is what the counter must have read. */
    count->raw = pms_saved_round(count->value * count->coverage *
                                 (pms_equal_any_case(count->unit, "msec") ? 1e6 : 1));
}
