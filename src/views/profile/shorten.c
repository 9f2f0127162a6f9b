#include "views/profile/shorten.h"

#include "render/escape.h"

enum { DOTS = 3 };

static size_t skip_characters(const struct pms_text *text, size_t at, size_t count)
{
    for (; count; count--)
        while (++at < text->length && (text->bytes[at] & 0xc0) == 0x80)
            ;
    return at;
}

/* The index after the > that closes the < at `open`, or 0. */
static size_t closing_bracket(const struct pms_text *text, size_t open)
{
    for (size_t at = open, nesting = 0; at < text->length; at++) {
        nesting += text->bytes[at] == '<';
        if (text->bytes[at] == '>' && text->bytes[at - 1] != '-' && !--nesting)
            return at + 1;
    }
    return 0;
}

void pms_drop_template_arguments(struct pms_text *text, size_t start)
{
    static const char stub[] = "<...>", keyword[] = "operator";
    char *bytes = text->bytes;
    size_t kept = start, at = start;
    while (at < text->length) {
        bool opens = bytes[at] == '<' && kept > start && bytes[kept - 1] != '<' &&
                     (kept - start < strlen(keyword) ||
                      memcmp(bytes + kept - strlen(keyword), keyword, strlen(keyword)) != 0);
        size_t end = opens ? closing_bracket(text, at) : at + 1;
        end = end ?: text->length;
        bool replaced = end - at > strlen(stub) && bytes[end - 1] == '>';
        size_t length = replaced ? strlen(stub) : end - at;
        memmove(bytes + kept, replaced ? stub : bytes + at, length);
        kept += length;
        at = end;
    }
    text->length = kept;
}

void pms_end_free_line(struct pms_text *out, size_t start, const char *separator)
{
    const char *line = pms_text_string(out) + (out->failed ? 0 : start);
    if (separator && !out->failed && (strstr(line, separator) || strchr(line, '"'))) {
        PMS_FREED char *copy = strdup(line);
        out->failed |= !copy;
        out->length = start;
        pms_escape_csv(out, copy ?: "", separator);
    }
    pms_text_char(out, '\n');
}

void pms_name_text(struct pms_text *out, const char *name, size_t width)
{
    size_t start = out->length;
    pms_escape_terminal(out, name);
    if (out->length - start <= width || pms_text_width(out, start) <= width)
        return;
    pms_drop_template_arguments(out, start);
    size_t used = pms_text_width(out, start);
    if (used <= width || width <= DOTS)
        return;
    size_t gap = skip_characters(out, start, (width - DOTS) / 2);
    size_t rest = skip_characters(out, gap, used - width + DOTS);
    memset(out->bytes + gap, '.', DOTS);
    memmove(out->bytes + gap + DOTS, out->bytes + rest, out->length - rest);
    out->length -= rest - gap - DOTS;
}
