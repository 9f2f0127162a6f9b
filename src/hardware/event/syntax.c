#include "hardware/event/syntax.h"

#include "base/parse.h"
#include <ctype.h>

#include "hardware/event/event.h"
#include "render/width.h"

#define SPACE " \t\r\n"
#define ENDS_NAME ",{}/:='\"" SPACE

enum { SHOWN_BEFORE = 50, SHOWN_AFTER = 38 };

static bool continues_character(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

struct pms_error *pms_error_point(struct pms_error *error, const char *text, size_t at)
{
    if (pms_error_is_mishap(error))
        return error;
    PMS_OWNED(pms_error_free) struct pms_error *cause = error;
    PMS_SCOPED(pms_text_release) struct pms_text line = {0};
    size_t first = at > SHOWN_BEFORE ? at - SHOWN_BEFORE : 0;
    size_t end = at + strnlen(text + at, SHOWN_AFTER), caret = 0;
    while (first < at && continues_character(text[first]))
        first++;
    while (end > at && continues_character(text[end]))
        end--;
    pms_text_add(&line, first ? "..." : "");
    for (size_t i = first; i <= end; i++) {
        if (i == at)
            caret = pms_text_width(&line, 0);
        if (i < end)
            pms_text_append(&line, iscntrl((unsigned char)text[i]) ? " " : text + i, 1);
    }
    pms_text_add(&line, text[end] ? "..." : "");
    const char *shown = pms_text_string(&line), *message = pms_error_message(cause);
    if (line.failed)
        return pms_error_no_memory();
    /* Advice follows the first line of a message; the picture goes between them. */
    const char *advice = strchrnul(message, '\n');
    return pms_error_new(pms_error_code(cause), "%.*s\n  %s\n  %*s^ column %zu%s",
                         (int)(advice - message), message, shown, (int)caret, "", at + 1, advice);
}

const char *pms_error_in_one_line(struct pms_arena *arena, const struct pms_error *error)
{
    PMS_SCOPED(pms_text_release) struct pms_text text = {0};
    const char *separator = "";
    for (const char *line = pms_error_message(error), *end; *line; line = end + (*end == '\n')) {
        end = strchrnul(line, '\n');
        if (line == end || *line == ' ')
            continue;
        pms_text_add(&text, separator);
        pms_text_append(&text, line, (size_t)(end - line));
        separator = *separator || strchr(".?", end[-1]) ? " " : ". ";
    }
    const char *joined = pms_text_string(&text);
    return text.failed ? NULL : pms_arena_strdup(arena, joined);
}

static char peek(const struct pms_scanner *scanner)
{
    return scanner->text[scanner->at];
}

static bool accept(struct pms_scanner *scanner, char character)
{
    bool found = peek(scanner) == character;
    scanner->at += found;
    return found;
}

static void skip_space(struct pms_scanner *scanner)
{
    scanner->at += strspn(scanner->text + scanner->at, SPACE);
}

static struct pms_error *expected(const struct pms_scanner *scanner, const char *what)
{
    return pms_error_point(pms_error_new(PMS_ERROR_INVALID, "expected %s", what), scanner->text,
                           scanner->at);
}

static struct pms_error *word_since(struct pms_scanner *scanner, size_t start,
                                    struct pms_word *word)
{
    word->at = start;
    word->text =
        PMS_NEED(pms_arena_strndup(scanner->arena, scanner->text + start, scanner->at - start));
    return NULL;
}

static struct pms_error *scan_word(struct pms_scanner *scanner, const char *ends, const char *what,
                                   struct pms_word *word)
{
    size_t start = scanner->at;
    scanner->at += strcspn(scanner->text + start, ends);
    return scanner->at > start ? word_since(scanner, start, word) : expected(scanner, what);
}

static struct pms_error *scan_value(struct pms_scanner *scanner, struct pms_word *value)
{
    char quote[] = {peek(scanner), '\0'};
    if (!accept(scanner, '\'') && !accept(scanner, '"'))
        return scan_word(scanner, ",/{}" SPACE, "a value after '='", value);
    PMS_TRY(scan_word(scanner, quote, "a value between the quotes", value));
    return accept(scanner, *quote) ? NULL : expected(scanner, "a closing quote");
}

static struct pms_error *scan_terms(struct pms_scanner *scanner, char end, struct pms_terms *terms)
{
    PMS_SCOPED(pms_vector_release) PMS_VECTOR(struct pms_term) found = {0};
    skip_space(scanner);
    for (bool more = peek(scanner) != end; more; more = accept(scanner, ',')) {
        struct pms_term term = {0};
        skip_space(scanner);
        PMS_TRY(scan_word(scanner, ",/{}='\"" SPACE, "a term, such as event=0x3c", &term.name));
        skip_space(scanner);
        if (accept(scanner, '=')) {
            skip_space(scanner);
            PMS_TRY(scan_value(scanner, &term.value));
            skip_space(scanner);
        }
        PMS_TRY(pms_vector_push(&found, term));
    }
    if (peek(scanner) != end)
        return expected(scanner, end ? "',' or the '/' that closes the terms" : "','");
    terms->count = found.count;
    terms->items =
        PMS_NEED(pms_arena_copy(scanner->arena, found.items, found.count, sizeof(*found.items)));
    return NULL;
}

struct pms_error *pms_scan_terms(struct pms_arena *arena, const char *text, struct pms_terms *terms)
{
    return scan_terms(&(struct pms_scanner){.text = text, .arena = arena}, '\0', terms);
}

const struct pms_term *pms_terms_find(struct pms_terms terms, const char *name)
{
    PMS_FOR_EACH (term, &terms)
        if (pms_equal_any_case(term->name.text, name))
            return term;
    return NULL;
}

/* Whether a colon follows, and then a word of these letters alone. */
static bool letters_follow(const struct pms_scanner *scanner, const char *letters)
{
    if (peek(scanner) != ':')
        return false;
    const char *word = scanner->text + scanner->at + 1;
    size_t length = strcspn(word, ENDS_NAME);
    return length && strspn(word, letters) >= length;
}

static struct pms_error *scan_letters(struct pms_scanner *scanner, bool colon_optional,
                                      struct pms_word *letters)
{
    if (!accept(scanner, ':') && !(colon_optional && isalpha((unsigned char)peek(scanner))))
        return NULL;
    return scan_word(scanner, ",{}/" SPACE, "modifiers after ':', such as u or k", letters);
}

static struct pms_error *scan_breakpoint(struct pms_scanner *scanner,
                                         struct pms_written_event *event)
{
    event->breakpoint = true;
    PMS_TRY(scan_word(scanner, ENDS_NAME, "an address after 'mem:'", &event->second));
    if (peek(scanner) == '/' && isdigit((unsigned char)scanner->text[scanner->at + 1])) {
        scanner->at++;
        PMS_TRY(scan_word(scanner, ENDS_NAME, "a length", &event->length));
    }
    if (letters_follow(scanner, "rwx") && accept(scanner, ':'))
        PMS_TRY(scan_word(scanner, ENDS_NAME, "r, w or x", &event->access));
    return NULL;
}

static struct pms_error *scan_event(struct pms_scanner *scanner, struct pms_written_event *event)
{
    *event = (struct pms_written_event){0};
    size_t start = scanner->at;
    PMS_TRY(scan_word(scanner, ENDS_NAME, "an event", &event->head));
    if (pms_equal_any_case(event->head.text, "mem") && accept(scanner, ':'))
        PMS_TRY(scan_breakpoint(scanner, event));
    else if (!letters_follow(scanner, PMS_MODIFIER_LETTERS) && accept(scanner, ':'))
        PMS_TRY(scan_word(scanner, ENDS_NAME, "modifiers or a tracepoint's name after ':'",
                          &event->second));
    event->has_terms = accept(scanner, '/');
    if (event->has_terms) {
        PMS_TRY(scan_terms(scanner, '/', &event->terms));
        scanner->at++;
    }
    PMS_TRY(scan_letters(scanner, event->has_terms, &event->letters));
    return word_since(scanner, start, &event->whole);
}

static struct pms_error *scan_members(struct pms_scanner *scanner, struct pms_written_item *item)
{
    PMS_SCOPED(pms_vector_release) PMS_VECTOR(struct pms_written_event) members = {0};
    do {
        struct pms_written_event event;
        skip_space(scanner);
        if (peek(scanner) == '{')
            return expected(scanner, "an event: a group cannot hold another group");
        PMS_TRY(scan_event(scanner, &event));
        PMS_TRY(pms_vector_push(&members, event));
    } while (item->group && (skip_space(scanner), accept(scanner, ',')));
    item->count = members.count;
    item->items = PMS_NEED(
        pms_arena_copy(scanner->arena, members.items, members.count, sizeof(*members.items)));
    return NULL;
}

struct pms_error *pms_scan_item(struct pms_scanner *scanner, struct pms_written_item *item)
{
    *item = (struct pms_written_item){0};
    skip_space(scanner);
    size_t start = scanner->at, after_name = start + strcspn(scanner->text + start, ENDS_NAME);
    item->group = scanner->text[after_name] == '{';
    if (item->group)
        scanner->at = after_name + 1;
    PMS_TRY(scan_members(scanner, item));
    if (item->group && !accept(scanner, '}'))
        return expected(scanner, "',' or the '}' that closes the group");
    if (item->group)
        PMS_TRY(scan_letters(scanner, false, &item->letters));
    PMS_TRY(word_since(scanner, start, &item->whole));
    /* A list kept in a file has one event a line. */
    size_t end = scanner->at;
    skip_space(scanner);
    bool new_line = strspn(scanner->text + end, " \t") < scanner->at - end;
    scanner->done = !peek(scanner);
    if (scanner->done || accept(scanner, ',') || new_line)
        return NULL;
    return expected(scanner, "',' between events");
}

struct pms_error *pms_events_split(struct pms_arena *arena, const char *text,
                                   struct pms_list_items *items)
{
    for (struct pms_scanner scanner = {.text = text, .arena = arena}; !scanner.done;) {
        struct pms_written_item item;
        PMS_TRY(pms_scan_item(&scanner, &item));
        PMS_TRY(pms_vector_push(items, (struct pms_list_item){item.whole.text, item.whole.at}));
    }
    return NULL;
}
