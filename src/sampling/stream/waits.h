/* The stage of a stream that turns switches into waits, and gives samples their wall time. */
#pragma once

#include "sampling/stream/stream.h"

static inline bool pms_wants_waits(const struct pms_stream_options *options)
{
    return options->waits || options->weight != PMS_WEIGH_PERIOD;
}

struct pms_waits;

/* Sets the stream's `waits`, which is to be freed after a failure too. */
PMS_MUST_USE struct pms_error *pms_waits_start(struct pms_stream *stream);
void pms_waits_free(struct pms_waits *waits);

/* As pms_stream_next(). */
PMS_MUST_USE struct pms_error *pms_waits_next(struct pms_stream *stream,
                                              const struct pms_sample **sample);

/* The header as views see it. */
const struct pms_perfdata_header *pms_waits_header(const struct pms_stream *stream);

PMS_MUST_USE struct pms_error *pms_waits_notes(struct pms_stream *stream,
                                               struct pms_strings *notes);
