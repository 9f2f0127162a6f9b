/*
 * One line of what `perf stat` and `pmuscope stat` print for people, after pms_pasted_clean():
 *   [time] [scope [cpus]] value [unit] event [(msec)] [[pmu]] [cgroup] [# ratio] [spread] [share]
 */
#pragma once

#include "counting/saved/reader.h"

/* What follows the names, on the same line or a later one. */
struct pms_text_remarks {
    double percent, spread; /* in percent; NaN where absent */
    double cpus_utilized;   /* or NaN */
    double rate, rate_step; /* events a second, or NaN; and what its last digit is worth */
    char decimal_mark;      /* 0 unless a number shows it */
    bool has_ratio, in_part, out_of_range, over_threshold;
};

struct pms_text_row {
    struct pms_perf_row perf;
    struct pms_printed_number number;
    struct pms_text_remarks remarks;
    size_t indent, gap; /* the spaces before and after the value */
    bool exact_time;    /* to the nanosecond, as perf prints it */
    bool missing_input, no_cpus;
};

/* Cuts the line up, but only if it is a row. `own` allows for what only pmuscope prints. */
bool pms_text_row_parse(char *line, bool own, struct pms_text_row *row);

struct pms_text_remarks pms_text_remarks_parse(const char *text);

/* Whether the line has a time or a scope at most before its remarks, and so continues a row. */
bool pms_text_only_remarks(const char *line);

/* Whether it is one of the messages that `perf stat -v` prints among the rows, and inside them. */
bool pms_text_is_debug_message(const char *text);

/* Whether it is surely an event's name: a generic one, or one with its PMU. */
bool pms_text_is_event(const char *name, size_t length);

/* Whether a line that is no row has an event's name where a row would have it. */
bool pms_saved_is_damaged_row(const char *line);

struct pms_saved_heading {
    enum { PMS_HEADING_NONE, PMS_HEADING_PERF, PMS_HEADING_INTERVALS, PMS_HEADING_OWN } kind;
    size_t margin; /* the length of what stands before it */
    const char *title;
    size_t title_length;
};
struct pms_saved_heading pms_saved_heading_parse(const char *line);

/* The N of the "(N runs):" that ends a heading, or 0. */
size_t pms_text_stated_runs(const char *line);

/* The lines after the rows. Each sets what it says, and leaves the rest NaN. */
struct pms_saved_footer {
    double elapsed, elapsed_error, user, system;
    char decimal_mark;
};
bool pms_saved_footer_parse(const char *line, bool own, struct pms_saved_footer *footer);
