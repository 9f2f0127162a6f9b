/* One file with a recording and all that its views would ask of the binaries. */
#pragma once

#include "render/sink.h"
#include "sampling/stream/stream.h"
#include "sampling/symbols/digest.h"

/* Reads a stream to its end. It must come from a path, with `call_chains`. */
PMS_MUST_USE struct pms_error *pms_stream_archive(struct pms_stream *stream, bool with_source,
                                                  struct pms_sink *sink);

/* What the archive that a stream reads holds beside its recording; NULL if it reads none. */
const struct pms_digest *pms_stream_digest(const struct pms_stream *stream);
