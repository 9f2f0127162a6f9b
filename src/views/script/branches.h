/* A sample's branch records, as `perf script -F brstack`, brstacksym and brstackoff print them. */
#pragma once

#include "sampling/stream/stream.h"

/* For the stream's current sample. */
PMS_MUST_USE struct pms_error *pms_branches_text(struct pms_stream *stream,
                                                 const struct pms_sample *sample, uint32_t fields,
                                                 struct pms_text *out);
