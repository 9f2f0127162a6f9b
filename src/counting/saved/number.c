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

/* The digits of a printed number, and the marks that part them into groups. */
struct digit_groups {
    char digits[LONGEST_NUMBER + 2], marks[LONGEST_NUMBER];
    size_t lengths[LONGEST_NUMBER], count, length;
};

static bool continues_number(const char *at)
{
    size_t digits = *at ? count_digits(at + 1) : 0;
    if (*at != ' ')
        return digits && strchr(".,'", *at);
    return (digits == 2 || digits == 3) && strchr(" .,", at[digits + 1]);
}

/* Thousands go in threes, in India in twos before the last three, and in Taiwan in fours. */
static bool is_well_grouped(const struct digit_groups *groups, size_t count)
{
    const size_t *lengths = groups->lengths;
    if (count == 1)
        return true;
    size_t last = lengths[count - 1], inner = count > 2 ? lengths[count - 2] : last;
    for (size_t i = 1; i < count; i++)
        if (groups->marks[i] != groups->marks[1] ||
            (groups->marks[1] != ' ' && i + 1 < count && lengths[i] != inner))
            return false;
    if (*groups->digits == '0' || lengths[0] > PMS_MAX(inner, 3))
        return false;
    return groups->marks[1] == ' ' || (last == 3 && (inner == 3 || inner == 2)) ||
           (last == 4 && inner == 4 && groups->marks[1] == ',');
}

static double value_of(const struct digit_groups *groups, size_t decimals)
{
    char text[LONGEST_NUMBER + 2];
    size_t whole = groups->length - decimals;
    memcpy(text, groups->digits, whole);
    text[whole] = '.';
    memcpy(text + whole + 1, groups->digits + whole, decimals + 1);
    text[whole] = decimals ? '.' : '\0';
    double value = PMS_NO_VALUE;
    pms_saved_parse_decimal(text, &value);
    return value;
}

bool pms_saved_scan_printed(const char **text, struct pms_printed_number *number)
{
    struct digit_groups groups;
    groups.count = groups.length = 0;
    bool negative = **text == '-';
    const char *at = *text + negative;
    for (char mark = 0;; mark = *at++) {
        size_t digits = count_digits(at);
        if (!digits || groups.length + digits >= LONGEST_NUMBER)
            return false;
        memcpy(groups.digits + groups.length, at, digits);
        groups.length += digits;
        groups.marks[groups.count] = mark;
        groups.lengths[groups.count++] = digits;
        at += digits;
        if (!continues_number(at))
            break;
    }
    groups.digits[groups.length] = '\0';
    char mark = groups.marks[groups.count - 1];
    size_t last = groups.lengths[groups.count - 1];
    bool may_be_decimal = (mark == '.' || mark == ',') && mark != groups.marks[groups.count - 2];
    bool whole = is_well_grouped(&groups, groups.count);
    if ((*at && *at != ' ') ||
        !(whole || (may_be_decimal && is_well_grouped(&groups, groups.count - 1))))
        return false;
    double sign = negative ? -1 : 1;
    *number = (struct pms_printed_number){sign * value_of(&groups, whole ? 0 : last)};
    if (!whole) {
        number->decimal_mark = mark;
    } else if (may_be_decimal) {
        number->doubtful_mark = mark;
        number->as_decimal = sign * value_of(&groups, last);
    }
    *text = at;
    return true;
}

uint64_t pms_saved_round(double value)
{
    return value >= 0 && value < 0x1p63 ? (uint64_t)(value + 0.5) : 0;
}

void pms_saved_set_coverage(struct pms_count *count, double running_ns, double percent)
{
    /* Without enabled time, perf calls the share whole. */
    count->idle = count->status == PMS_NOT_COUNTED && percent >= 100;
    if (count->status != PMS_COUNTED)
        return;
    count->coverage = PMS_MAX(PMS_MIN(percent, 100), 0) / 100;
    count->running_ns = pms_saved_round(running_ns);
    count->enabled_ns = count->coverage > 0 ? pms_saved_round(running_ns / count->coverage) : 0;
    /* perf prints the estimate alone, so this is what the counter must have read. */
    count->raw =
        pms_saved_round(count->value * count->coverage *
                        (*count->unit && pms_equal_any_case(count->unit, "msec") ? 1e6 : 1));
}

static bool may_outlast(const struct pms_count *a, const struct pms_count *b, double share,
                        double nanoseconds)
{
    double shortest = (double)b->running_ns / PMS_MIN(b->coverage + PMS_CUT_SHARE, 1);
    return a->coverage <= 0 ||
           (double)a->running_ns / a->coverage * (1 + share) + nanoseconds >= shortest;
}

bool pms_saved_enabled_alike(const struct pms_count *a, const struct pms_count *b, double share,
                             double nanoseconds)
{
    return may_outlast(a, b, share, nanoseconds) && may_outlast(b, a, share, nanoseconds);
}
