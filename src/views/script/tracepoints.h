/* A tracepoint's fields as text, by the formats saved in the recording. */
#pragma once

#include "sampling/stream/stream.h"

struct pms_tracepoints;

/* The stream names the kernel's functions, and must outlive the result. */
PMS_MUST_USE struct pms_error *pms_tracepoints_new(struct pms_stream *stream,
                                                   struct pms_tracepoints **out);
void pms_tracepoints_free(struct pms_tracepoints *tracepoints);
PMS_DEFINE_OWNED(struct pms_tracepoints, pms_tracepoints_free)

/* For the stream's current sample. Fails if the recording has no format for its event. */
PMS_MUST_USE struct pms_error *pms_tracepoints_text(struct pms_tracepoints *tracepoints,
                                                    const struct pms_sample *sample,
                                                    struct pms_text *out);
