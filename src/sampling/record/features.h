/* The parts of a recording's header that describe the machine and the events. */
#pragma once

#include "sampling/perfdata/sink.h"
#include "sampling/record/selection.h"

/* With `brief`, the description of each event lists only its first id. */
PMS_MUST_USE struct pms_error *pms_preamble_describe(struct pms_preamble *preamble,
                                                     const struct pms_selection *selection,
                                                     const char *const *command_line, bool brief);

/* The string and its NUL, filled up with more to a multiple of 8 bytes. */
static inline void pms_put_padded(struct pms_text *out, const char *string)
{
    pms_text_add(out, string);
    pms_text_repeat(out, '\0', 8 - strlen(string) % 8);
}

/* A feature's string: its padded length, then the string. */
void pms_put_string(struct pms_text *out, const char *string);

/* A count that is raised as its items are appended. Returns its place. */
size_t pms_put_counter(struct pms_text *out);
void pms_raise_counter(struct pms_text *out, size_t counter);

/* hardware.c */
PMS_MUST_USE struct pms_error *pms_describe_hardware(struct pms_features *features,
                                                     const struct pms_selection *selection);

/* tracing.c: the formats of the tracepoints among the events; nothing if there is none. */
PMS_MUST_USE struct pms_error *pms_describe_tracepoints(struct pms_text *out,
                                                        const struct pms_selection *selection);
