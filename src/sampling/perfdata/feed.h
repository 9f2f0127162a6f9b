/*
 * Joins a running recorder to a stream, without a file: what goes into the sink comes out of the
 * source. Records wait in memory until the stream takes them. For one thread at a time.
 */
#pragma once

#include "sampling/perfdata/sink.h"
#include "sampling/perfdata/source.h"

/* The sink lasts as long as the source. Open the stream once the sink has begun. */
PMS_MUST_USE struct pms_error *pms_feed_new(struct pms_record_sink **sink,
                                            struct pms_record_source **source);
