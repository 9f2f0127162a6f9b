/* perf's syntax for events, taken apart. Nothing here knows what the names mean. */
#pragma once

#include "base/arena.h"
#include "base/vector.h"

/* A piece of the text, and the offset where it stands. `text` is NULL for one that is missing. */
struct pms_word {
    const char *text;
    size_t at;
};

/* name or name=value */
struct pms_term {
    struct pms_word name, value;
};

struct pms_terms {
    const struct pms_term *items;
    size_t count;
};

/* head[:second][/terms/][:letters], or mem:second[/length][:access][/terms/][:letters] */
struct pms_written_event {
    struct pms_word whole, head, second, letters;
    bool breakpoint, has_terms;
    struct pms_word length, access;
    struct pms_terms terms;
};

/* One event, or [name]{events}[:letters]. */
struct pms_written_item {
    struct pms_word whole, letters;
    bool group;
    const struct pms_written_event *items;
    size_t count;
};

/* Start with {.text = text, .arena = arena}. */
struct pms_scanner {
    const char *text;
    struct pms_arena *arena;
    size_t at;
    bool done;
};

#define PMS_MODIFIER_LETTERS "ukhpPGHSDIWebR"

/* The next item of a list. `done` is set with the last. */
PMS_MUST_USE struct pms_error *pms_scan_item(struct pms_scanner *scanner,
                                             struct pms_written_item *item);

/* A whole text of terms, as sysfs and tables give them. */
PMS_MUST_USE struct pms_error *pms_scan_terms(struct pms_arena *arena, const char *text,
                                              struct pms_terms *terms);

/* In any letter case; NULL when absent. */
const struct pms_term *pms_terms_find(struct pms_terms terms, const char *name);

/* Adds the column, the text around it and a caret to an error, which it takes over. */
PMS_NEW_ERROR struct pms_error *pms_error_point(struct pms_error *error, const char *text,
                                                size_t at);

/* The message and its advice without that picture, for a field of a report. NULL: no memory. */
const char *pms_error_in_one_line(struct pms_arena *arena, const struct pms_error *error);
