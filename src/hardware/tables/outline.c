#include "hardware/tables/outline.h"

#include <errno.h>
#include <limits.h>

static size_t skip_space(const char *text, size_t at)
{
    while (text[at] == ' ' || text[at] == '\n' || text[at] == '\t' || text[at] == '\r')
        at++;
    return at;
}

/* A string that lacks its closing quote ends with its line, so that the damage does too. */
static size_t skip_string(const char *text, size_t at)
{
    for (at++;; at += 2) {
        at += strcspn(text + at, "\"\\\n");
        if (text[at] != '\\' || !text[at + 1])
            return at + (text[at] != '\0');
    }
}

static size_t skip_value(const char *text, size_t at)
{
    if (text[at] == '"')
        return skip_string(text, at);
    if (text[at] != '{' && text[at] != '[')
        return at + 1 + strcspn(text + at + 1, ",\"{}[] \t\r\n");
    for (size_t depth = 0; text[at];) {
        char character = text[at];
        at = character == '"' ? skip_string(text, at) : at + 1;
        depth += character == '{' || character == '[';
        if ((character == '}' || character == ']') && --depth == 0)
            break;
    }
    return at;
}

struct pms_place pms_place_of_root(const struct pms_imported_file *file)
{
    return (struct pms_place){file, skip_space(file->bytes, 0)};
}

struct pms_outline pms_outline_of(struct pms_draft *draft, struct pms_place container)
{
    char opener = pms_place_character(container);
    return (struct pms_outline){
        .draft = draft,
        .member.place = container,
        .at = container.offset + 1,
        .closer = opener == '[' ? ']' : (opener == '{' ? '}' : '\0'),
        .outermost = container.offset == pms_place_of_root(container.file).offset,
    };
}

static struct pms_error *complain(const struct pms_outline *outline, size_t offset,
                                  const char *message)
{
    struct pms_place place = {outline->member.place.file, offset};
    return outline->draft ? pms_draft_report(outline->draft, place, PMS_LEFT_OUT, "%s", message)
                          : NULL;
}

/* `at` is where the closing bracket should be. */
static struct pms_error *finish(struct pms_outline *outline, size_t at)
{
    const struct pms_imported_file *file = outline->member.place.file;
    bool closed = file->bytes[at] == outline->closer;
    const char *missing = outline->closer == ']' ? "']' is missing" : "'}' is missing";
    outline->closer = '\0';
    if (!closed)
        return complain(outline, at, missing);
    at = skip_space(file->bytes, at + 1);
    return outline->outermost && at < file->size
               ? complain(outline, at, "there is more after the closing bracket")
               : NULL;
}

static struct pms_error *take_key(struct pms_outline *outline, size_t *at)
{
    const char *text = outline->member.place.file->bytes;
    size_t start = *at, end = skip_value(text, start), colon = skip_space(text, end);
    if (text[start] != '"' || end < start + 2 || text[colon] != ':') {
        outline->closer = '\0';
        return complain(outline, start, "expected a key in double quotes, then ':'");
    }
    outline->member.key = text + start + 1;
    outline->member.key_length = end - start - 2;
    *at = skip_space(text, colon + 1);
    return text[*at] ? NULL : finish(outline, *at);
}

struct pms_error *pms_outline_next(struct pms_outline *outline)
{
    size_t previous_end = outline->member.end;
    outline->member.end = 0;
    if (!outline->closer)
        return NULL;
    const char *text = outline->member.place.file->bytes;
    size_t at = skip_space(text, outline->at), comma = at, commas = 0;
    for (; text[at] == ','; commas++)
        at = skip_space(text, at + 1);
    if (text[at] == ']' || text[at] == '}' || !text[at]) {
        if (commas && text[at])
            PMS_TRY(complain(outline, comma, "a trailing comma is not allowed"));
        return finish(outline, at);
    }
    if (previous_end && !commas)
        PMS_TRY(complain(outline, previous_end - 1, "a comma is missing after this value"));
    if (commas > (previous_end != 0))
        PMS_TRY(complain(outline, comma, "there is one comma too many"));
    if (outline->closer == '}')
        PMS_TRY(take_key(outline, &at));
    if (outline->closer) {
        outline->member.place.offset = at;
        outline->at = outline->member.end = skip_value(text, at);
    }
    return NULL;
}

bool pms_outline_member_is(const struct pms_outline_member *member, const char *key)
{
    return member->key && member->key_length == strlen(key) &&
           strncasecmp(member->key, key, member->key_length) == 0;
}

struct pms_outline_member pms_outline_member_find(struct pms_place object, const char *key)
{
    struct pms_outline outline = pms_outline_of(NULL, object);
    /* Without a draft to report to, stepping cannot fail. */
    while (!pms_outline_next(&outline) && outline.member.end &&
           !pms_outline_member_is(&outline.member, key))
        continue;
    return outline.member;
}

struct pms_place pms_place_of_key(struct pms_place object, const char *key)
{
    if (object.offset == PMS_NONE)
        return object;
    struct pms_outline_member member = pms_outline_member_find(object, key);
    return member.end ? member.place : object;
}

static struct pms_error *report_punctuation(struct pms_draft *draft, struct pms_place container,
                                            unsigned depth)
{
    PMS_FOR_EACH_MEMBER (outline, draft, container)
        if (depth < PMS_MAX_JSON_DEPTH)
            PMS_TRY(report_punctuation(draft, outline.member.place, depth + 1));
    return NULL;
}

/* json-c names a missing comma obscurely, and stops at the first. */
static struct pms_error *report_syntax(struct pms_draft *draft, struct json_tokener *tokener,
                                       const struct pms_outline_member *member)
{
    enum json_tokener_error fault = json_tokener_get_error(tokener);
    size_t before = draft->problem_counts[PMS_LEFT_OUT];
    if (fault != json_tokener_error_depth)
        PMS_TRY(report_punctuation(draft, member->place, 0));
    if (draft->problem_counts[PMS_LEFT_OUT] > before)
        return NULL;
    struct pms_place place = member->place;
    place.offset = PMS_MIN(place.offset + json_tokener_get_parse_end(tokener), member->end - 1);
    bool worded = fault != json_tokener_success && fault != json_tokener_continue;
    return pms_draft_report(draft, place, PMS_LEFT_OUT, "not valid JSON: %s",
                            worded ? json_tokener_error_desc(fault) : "unexpected value");
}

struct pms_error *pms_outline_member_parse(struct pms_draft *draft, struct json_tokener *tokener,
                                           const struct pms_outline_member *member,
                                           struct json_object **value)
{
    _Static_assert(PMS_MAX_SOURCE_BYTES <= INT_MAX, "json-c takes lengths as int");
    json_tokener_reset(tokener);
    errno = 0;
    *value = json_tokener_parse_ex(tokener, member->place.file->bytes + member->place.offset,
                                   (int)(member->end - member->place.offset));
    /* json-c has no error of its own for this, and may hand over part of the value. */
    if (errno == ENOMEM) {
        json_object_put(PMS_TAKE(*value));
        return pms_error_no_memory();
    }
    return *value ? NULL : report_syntax(draft, tokener, member);
}
