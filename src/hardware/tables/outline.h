/*
 * Where the members of a JSON array or object lie. json-c parses each by itself, so that a bad
 * entry has a line number and costs only itself.
 */
#pragma once

#include "base/parsed_json.h"
#include "hardware/tables/draft.h"

#define PMS_MAX_JSON_DEPTH 32

struct pms_outline_member {
    struct pms_place place; /* of the value */
    size_t end;             /* of the value; 0 after the last member */
    const char *key;        /* in the file, without its quotes or a NUL; NULL in an array */
    size_t key_length;
};

struct pms_outline {
    struct pms_draft *draft; /* hears of bad punctuation; may be NULL */
    struct pms_outline_member member;
    size_t at;
    char closer;
    bool outermost;
};

/* The place of a file's one value. */
struct pms_place pms_place_of_root(const struct pms_imported_file *file);

static inline char pms_place_character(struct pms_place place)
{
    return place.file->bytes[place.offset];
}

/* Anything but an array or an object has no members. */
struct pms_outline pms_outline_of(struct pms_draft *draft, struct pms_place container);

/* Moves to the next member. */
PMS_MUST_USE struct pms_error *pms_outline_next(struct pms_outline *outline);

/* Runs its body for each `outline.member`, and returns from the function on failure. */
#define PMS_FOR_EACH_MEMBER(outline, draft, container)                                             \
    for (struct pms_outline outline = pms_outline_of((draft), (container)); ({                     \
             PMS_TRY(pms_outline_next(&outline));                                                  \
             outline.member.end != 0;                                                              \
         });)

bool pms_outline_member_is(const struct pms_outline_member *member, const char *key);

/* The object's member with this key, in any letter case; `end` is 0 without one. */
struct pms_outline_member pms_outline_member_find(struct pms_place object, const char *key);

/* Where the key's value lies, or else the object. */
struct pms_place pms_place_of_key(struct pms_place object, const char *key);

/* NULL, after a report, when the value is not sound JSON. */
PMS_MUST_USE struct pms_error *pms_outline_member_parse(struct pms_draft *draft,
                                                        struct json_tokener *tokener,
                                                        const struct pms_outline_member *member,
                                                        struct json_object **value);
