#include "render/shorten.h"

#include <ctype.h>

#include "render/width.h"

enum { DOTS = 3, SHORTEST_TAIL = 10, MOST_CUTS = 16 };

/* As in "[.] package::Class::function (inlined)": start, owner, function and tail are offsets. */
struct name {
    struct pms_text *text;
    size_t start, width;
    size_t owner, function, tail;
};

static size_t width_between(const struct name *name, size_t from, size_t to)
{
    return pms_text_advance(name->text, &from, to, SIZE_MAX);
}

static size_t excess(const struct name *name)
{
    size_t used = pms_text_width(name->text, name->start);
    return used > name->width ? used - name->width : 0;
}

/* Turns a span into dots, unless they would be no shorter. */
static void elide(const struct name *name, size_t from, size_t to)
{
    if (to > from + DOTS)
        pms_text_splice(name->text, from, to, '.', DOTS);
}

/* The first offset that is at least `columns` after `from`. */
static size_t skip_columns(const struct name *name, size_t from, size_t columns)
{
    size_t used = pms_text_advance(name->text, &from, name->text->length, columns);
    if (used < columns)
        pms_text_advance(name->text, &from, name->text->length, 2);
    return from;
}

static bool is_letter(char character)
{
    return isalnum((unsigned char)character) || character == '_' || character & 0x80;
}

static void drop_folders(const struct name *name)
{
    static const char ends[] = " :;,=()<>[]";
    const char *bytes = pms_text_string(name->text);
    for (size_t at = name->start, cuts = 0; cuts < MOST_CUTS; cuts++) {
        size_t over = excess(name), word = at, cut = 0;
        for (; bytes[at] && !(cut && strchr(ends, bytes[at])); at++) {
            if (strchr(ends, bytes[at]))
                word = at + 1;
            /* Java ends the name of a lambda's class with a slash and an address. */
            else if (bytes[at] == '/' && at > word + DOTS && is_letter(bytes[at + 1]) &&
                     !pms_starts_with(bytes + at, "/0x") && (!cut || cut - word < over + DOTS))
                cut = at;
        }
        if (!cut || !over)
            return;
        elide(name, word, cut);
        at = word;
        pms_text_string(name->text);
    }
}

/* The offset after the bracket that closes the one at `open`, or the end. */
static size_t after_closing(const char *bytes, size_t open)
{
    char opening = bytes[open], closing = (char)(opening + (opening == '(' ? 1 : 2));
    size_t at = open;
    for (size_t nesting = 0; bytes[at]; at++) {
        nesting += bytes[at] == opening;
        if (bytes[at] == closing && (closing != '>' || bytes[at - 1] != '-') && !--nesting)
            return at + 1;
    }
    return at;
}

static bool follows_operator(const char *bytes, size_t start, size_t at)
{
    return at - start >= strlen("operator") &&
           pms_starts_with(bytes + at - strlen("operator"), "operator");
}

/*
 * For a bracket that follows the bytes up to `end`. Python's "<module>", Java's "<init>" and Go's
 * "(*Type)" are names, and hold no arguments.
 */
static bool holds_arguments(const char *bytes, size_t start, size_t end, const char *bracket)
{
    if (end == start || follows_operator(bytes, start, end))
        return false;
    if (*bracket == '<' && bytes[end - 1] == ':')
        return bracket[1 + strspn(bracket + 1, "abcdefghijklmnopqrstuvwxyz")] != '>';
    return is_letter(bytes[end - 1]) || (*bracket == '(' && strchr(">)]", bytes[end - 1]));
}

static void drop_arguments(const struct name *name, const char *brackets)
{
    if (!excess(name))
        return;
    char *bytes = name->text->bytes;
    size_t kept = name->start, at = name->start;
    while (bytes[at]) {
        bool opens =
            strchr(brackets, bytes[at]) && holds_arguments(bytes, name->start, kept, bytes + at);
        size_t end = opens ? after_closing(bytes, at) : at + 1;
        if (end - at > DOTS + 2 && strchr(">)]", bytes[end - 1])) {
            bytes[kept++] = bytes[at];
            memset(bytes + kept, '.', DOTS);
            kept += DOTS;
            at = end - 1;
        }
        memmove(bytes + kept, bytes + at, end - at);
        kept += end - at;
        at = end;
    }
    name->text->length = kept;
    pms_text_string(name->text);
}

/* Compilers add parts that mean nothing without the function before them. */
static bool names_a_function(const char *part)
{
    static const char *const additions[] = {"isra", "constprop", "part",   "cold",      "lto_priv",
                                            "llvm", "func",      "gowrap", "localalias"};
    for (size_t i = 0; part[-1] == '.' && i < PMS_LENGTH(additions); i++) {
        if (pms_starts_with(part, additions[i]) && !isalpha((uint8_t)part[strlen(additions[i])]))
            return false;
    }
    bool hash = *part == 'h' && strspn(part + 1, "0123456789abcdef") == 16;
    return !hash && !isdigit((unsigned char)*part) && !strchr("{.", *part);
}

/* Whether a place in the source, a list of parameters or a remark begins here. */
static bool begins_tail(const struct name *name, const char *bytes, size_t at, size_t last_mark)
{
    char next = bytes[at + 1];
    switch (bytes[at]) {
    case ' ':
        /* Before the last "::" or "(", a space only ends the type of the result. */
        return at > last_mark || next == '/' || next == '.' ||
               (next == '(' && !pms_starts_with(bytes + at, " (anon"));
    case ':':
        return next != ':' && (name->function > name->start || isdigit((unsigned char)next));
    case '(':
        return holds_arguments(bytes, name->start, at, bytes + at);
    default:
        return pms_starts_with(bytes + at, "+0x");
    }
}

static void find_function(struct name *name)
{
    const char *bytes = pms_text_string(name->text);
    size_t last_mark = 0, part = name->start, at;
    for (at = name->start + 1; at < name->text->length; at++)
        if ((bytes[at] == ':' && bytes[at - 1] == ':') ||
            (bytes[at] == '(' && bytes[at - 1] != ' ' && bytes[at - 1] != '/'))
            last_mark = at;
    name->owner = name->function = name->start;
    for (at = name->start; bytes[at];) {
        if (follows_operator(bytes, part, at) && !is_letter(bytes[at])) {
            at += 1 + strcspn(bytes + at + 1, "(");
            break;
        }
        if (begins_tail(name, bytes, at, last_mark))
            break;
        size_t separator =
            bytes[at] == ':' ? 2 * (bytes[at + 1] == ':') : !!strchr("./ ", bytes[at]);
        at = strchr("<([{", bytes[at]) ? after_closing(bytes, at) : at + PMS_MAX(separator, 1);
        part = separator ? at : part;
        if (separator && names_a_function(bytes + at)) {
            name->owner = name->function;
            name->function = at;
        }
    }
    name->tail = at;
}

/* Drops whole packages from the left, as few as will do. */
static void drop_packages(struct name *name)
{
    size_t over = excess(name);
    if (!over)
        return;
    find_function(name);
    const char *bytes = name->text->bytes;
    size_t cut = PMS_MIN(skip_columns(name, name->start, over + DOTS), name->owner);
    while (cut < name->owner && !(strchr(":./ ", bytes[cut - 1]) && is_letter(bytes[cut])))
        cut++;
    if (cut > name->start && bytes[cut - 1] == '/')
        cut--;
    elide(name, name->start, cut);
}

/* The end of a place is its most telling part. */
static void drop_tail(struct name *name)
{
    size_t over = excess(name);
    find_function(name);
    size_t end = name->text->length, width = width_between(name, name->tail, end);
    if (!over || !width)
        return;
    if (width >= over + SHORTEST_TAIL) {
        size_t from = name->tail + 1 + (name->text->bytes[name->tail + 1] == '(');
        elide(name, from, skip_columns(name, from, over + DOTS));
    } else {
        pms_text_splice(name->text, name->tail, end, '.', DOTS);
    }
}

static void drop_middle(struct name *name, size_t function)
{
    struct pms_text *text = name->text;
    size_t room = name->width - DOTS, kept = width_between(name, function, text->length);
    if (kept > room && function > name->start) {
        pms_text_splice(text, name->start, function, '.', 0);
        kept = 0;
    }
    size_t over = excess(name), gap = name->start;
    if (!over)
        return;
    pms_text_advance(text, &gap, text->length,
                     kept > room ? room / 2 : PMS_MIN(room / 2, room - kept));
    while (gap > name->start && text->bytes[gap - 1] == '.')
        gap--;
    elide(name, gap, skip_columns(name, gap, over + DOTS));
}

/* Leaves out the mark, such as "[k] ", that reports put before a symbol. */
static struct name name_at(struct pms_text *text, size_t start, size_t width)
{
    const char *bytes = pms_text_string(text) + start;
    size_t mark = bytes[0] == '[' && bytes[1] && pms_starts_with(bytes + 2, "] ") ? 4 : 0;
    mark = width && width < mark + 2 * DOTS ? 0 : mark;
    return (struct name){text, start + mark, width ? width - mark : 0};
}

static void abbreviate(struct name *name)
{
    drop_folders(name);
    drop_arguments(name, "<[");
    drop_arguments(name, "(");
    drop_packages(name);
}

size_t pms_abbreviate_name(struct pms_text *text, size_t start)
{
    if (!pms_text_reserve(text, 0))
        return start;
    struct name name = name_at(text, start, 0);
    abbreviate(&name);
    find_function(&name);
    return name.function;
}

void pms_shorten_name(struct pms_text *text, size_t start, size_t width)
{
    if (width <= DOTS)
        pms_shorten_words(text, start, width);
    if (text->length - start <= width || pms_text_width(text, start) <= width ||
        !pms_text_reserve(text, DOTS))
        return;
    struct name name = name_at(text, start, width);
    abbreviate(&name);
    drop_tail(&name);
    if (excess(&name)) {
        text->length = name.tail;
        drop_middle(&name, name.function);
    }
}

void pms_shorten_words(struct pms_text *text, size_t start, size_t width)
{
    if (text->length - start <= width || pms_text_width(text, start) <= width)
        return;
    size_t dots = PMS_MIN(width, DOTS);
    pms_text_advance(text, &start, text->length, width - dots);
    pms_text_splice(text, start, text->length, '.', dots);
}
