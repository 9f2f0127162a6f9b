/* Where output goes: append to `text`, drain between records, and close to learn how it went. */
#pragma once

#include "base/privacy.h"
#include "base/text.h"

enum pms_format {
    PMS_FORMAT_TEXT,
    PMS_FORMAT_CSV,
    PMS_FORMAT_JSON,
    PMS_FORMAT_HTML,
    PMS_FORMAT_MARKDOWN,
};

/* The width that text is planned for where there is no terminal to ask. */
#define PMS_TEXT_WIDTH 100

enum pms_sink_mode {
    PMS_SINK_REPLACE, /* a regular file appears whole on close, or the old one stays */
    PMS_SINK_STREAM,  /* truncates, and can be followed while it grows */
    PMS_SINK_APPEND,
};

enum pms_style { PMS_PLAIN, PMS_BOLD, PMS_DIM, PMS_RED, PMS_GREEN, PMS_YELLOW };

/* A zeroed sink can be released, and gathers text without writing it. */
struct pms_sink {
    struct pms_text text;
    bool terminal, colour;
    bool owns_fd;
    bool holds_old; /* the file is emptied only when there is something to put in it */
    int fd;
    const char *name;
    char *replaced; /* the path that a new file takes on close, past any symbolic links */
    struct pms_privacy privacy; /* of what the output shows; may be set until the first flush */
};

/* With a NULL path, or "-", writes to `standard_fd`. The path must outlive the sink. */
PMS_MUST_USE struct pms_error *pms_sink_open(struct pms_sink *sink, const char *path,
                                             enum pms_sink_mode mode, int standard_fd);

PMS_MUST_USE struct pms_error *pms_sink_flush(struct pms_sink *sink);

/* Flushes once enough has gathered to be worth a system call. */
PMS_MUST_USE static inline struct pms_error *pms_sink_drain(struct pms_sink *sink)
{
    return sink->text.length >= 1 << 16 ? pms_sink_flush(sink) : NULL;
}

/* Switches colour, where the sink is a terminal that wants it. */
void pms_sink_style(struct pms_sink *sink, enum pms_style style);

/* Flushes, and puts a replacing file in place. */
PMS_MUST_USE struct pms_error *pms_sink_close(struct pms_sink *sink);

/* Frees the sink, and discards a replacing file that was not closed. Suits PMS_SCOPED. */
void pms_sink_release(struct pms_sink *sink);
