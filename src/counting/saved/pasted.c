#include "counting/saved/pasted.h"

#include <ctype.h>

#define ESCAPE '\x1b'

static const struct replacement {
    const char *from, *to;
    bool between_digits;
} replacements[] = {
    {"\t", "  "},          {"\u00a0", " "},
    {"\u2002", " "},       {"\u2003", " "},
    {"\u2007", " "},       {"\u2009", " "},
    {"\u202f", " "},       {"\u200b", ""},
    {"\u00b1", "+-"},      {PMS_BYTE_ORDER_MARK, ""},
    {"&nbsp;", " "},       {"&lt;", "<"},
    {"&gt;", ">"},         {"&#39;", "'"},
    {"\u2019", "'", true}, {"\u066c", "'", true},
    {"\u066b", ".", true}, {"\xa0", " ", true}, /* the no-break space of the one-byte locales */
};

size_t pms_pasted_quoting(const char *line)
{
    size_t length = 0;
    for (size_t at = strspn(line, " \t"); line[at] == '>'; at += strspn(line + at, " \t"))
        length = ++at;
    return length;
}

static const struct replacement *find_replacement(const char *at, bool after_digit)
{
    for (size_t i = 0; i < PMS_LENGTH(replacements); i++) {
        const struct replacement *one = &replacements[i];
        if (*at == *one->from && pms_starts_with(at, one->from) &&
            (!one->between_digits ||
             (after_digit && isdigit((unsigned char)at[strlen(one->from)]))))
            return one;
    }
    return NULL;
}

void pms_pasted_clean(const char *line, size_t length, struct pms_text *out)
{
    const char *plain = line, *end = line + length;
    for (const char *at = line; at < end;) {
        if (*at >= ' ' && *at != '&' && isascii(*at)) {
            at++;
            continue;
        }
        pms_text_append(out, plain, (size_t)(at - plain));
        plain = at;
        const struct replacement *found =
            find_replacement(at, at > line && isdigit((unsigned char)at[-1]));
        if (found) {
            pms_text_add(out, found->to);
            plain = at += strlen(found->from);
        } else if (*at == ESCAPE && at[1] == '[') {
            at += 2 + strspn(at + 2, "0123456789;?");
            plain = at += at < end;
        } else {
            at++;
        }
    }
    pms_text_append(out, plain, (size_t)(end - PMS_MIN(plain, end)));
}

size_t pms_pasted_margin(const char *line, const char *margin)
{
    const char *at = line;
    while (*margin) {
        const char *alike = isdigit((unsigned char)*margin) ? "0123456789" : " ";
        size_t run = strspn(margin, alike);
        if (run && (*margin == ' ' || strspn(at, alike))) {
            margin += run;
            at += strspn(at, alike);
        } else if (*margin++ != *at++) {
            return 0;
        }
    }
    return (size_t)(at - line);
}
