/* What the files that read saved counts share. */
#pragma once

#include <json.h>

#include "base/intern.h"
#include "counting/saved/saved.h"

/* One line of perf's output. */
struct pms_perf_row {
    struct pms_count count; /* its strings need to last only until the row is added */
    bool has_time;
    double time;
};

struct pms_saved {
    const char *name;
    struct pms_text contents;
    size_t at, line_start; /* of the next line, and of the current one */
    size_t results;
    enum { PMS_SAVED_UNSEEN, PMS_SAVED_JSON, PMS_SAVED_SEPARATED } form;
    const char *separator;
    bool from_perf;

    struct pms_result result;
    double last_time;
    const char *title;
    json_object *machine; /* what the file carries of its machine, or NULL */

    json_tokener *tokener;
    json_object *pending; /* an array of values that have been parsed and not yet used */
    size_t next_pending;
    struct pms_text line;      /* a copy of the current line, to cut up */
    struct pms_strings fields; /* in `line` */
    struct pms_text joined;
    struct pms_intern texts;
};

/* Copies the next line into saved->line, without its end. False at the end of the file. */
bool pms_saved_take_line(struct pms_saved *saved);

/* An error about the current line. */
PMS_NEW_ERROR PMS_PRINTF(2, 3) struct pms_error *pms_saved_mistake(const struct pms_saved *saved,
                                                                   const char *format, ...);

/* Replaces a string, unless it is NULL, with the file's one copy of it. */
PMS_MUST_USE struct pms_error *pms_saved_keep(struct pms_saved *saved, const char **text);

PMS_MUST_USE struct pms_error *pms_saved_add_count(struct pms_saved *saved, struct pms_count count);

/* Sets `later`, and adds nothing, if the row belongs to the next interval. */
PMS_MUST_USE struct pms_error *pms_saved_add_perf_row(struct pms_saved *saved,
                                                      struct pms_perf_row row, bool *later);

/* Whether the current line is perf's heading of another run than the one being read. */
bool pms_saved_run_ends(const struct pms_saved *saved);

/* Each fills saved->result, and sets `found` unless the file is at its end. */
PMS_MUST_USE struct pms_error *pms_saved_read_json(struct pms_saved *saved, bool *found);
PMS_MUST_USE struct pms_error *pms_saved_read_separated(struct pms_saved *saved, bool *found);

/* Fills saved->result from one of our own documents. */
PMS_MUST_USE struct pms_error *pms_saved_read_document(struct pms_saved *saved,
                                                       json_object *document);

/* Whether the current line is a row of `perf stat -x`; if so, sets saved->separator. */
PMS_MUST_USE struct pms_error *pms_saved_recognise_separator(struct pms_saved *saved, bool *found);

/* What perf prints in the place of a value, or a number. `whole` says that it counts events. */
bool pms_saved_parse_value(const char *text, bool whole, bool comma_separated,
                           struct pms_count *count);

/* A number with a decimal point or comma, and perhaps a % after it. */
bool pms_saved_parse_decimal(const char *text, double *value);

/* 0 for what is no count. */
uint64_t pms_saved_round(double value);

/* Sets the coverage and both times from perf's two columns. */
void pms_saved_set_coverage(struct pms_count *count, double running_ns, double percent);

/* A member of an object, or what to take where it is absent or of another type. */
const char *pms_json_member_string(json_object *object, const char *key, const char *otherwise);
double pms_json_member_real(json_object *object, const char *key, double otherwise);
double pms_element_real(json_object *element, double otherwise);
/* NULL unless it has that type. */
json_object *pms_member(json_object *object, const char *key, json_type type);

#define PMS_FOR_EACH_ELEMENT(index, array)                                                         \
    for (size_t index = 0; (array) && (index) < json_object_array_length(array); (index)++)
