/* Where a recorder's records go: into a perf.data file (writer.h) or to a stream (feed.h). */
#pragma once

#include <sys/uio.h>

#include "base/text.h"
#include "base/vector.h"
#include "sampling/perfdata/layout.h"

#define PMS_KNOWN_FEATURES PMS_FEATURE_LIMIT

/* The optional sections of a header. A zeroed set is empty, and so is each that is left out. */
struct pms_features {
    struct pms_text bytes[PMS_KNOWN_FEATURES];
};

PMS_MUST_USE struct pms_error *pms_features_check(const struct pms_features *features);
void pms_features_release(struct pms_features *features);

struct pms_event_ids {
    const uint64_t *items; /* borrowed */
    size_t count;
};

/* What is known before the first record. A zeroed one can be released. */
struct pms_preamble {
    PMS_VECTOR(struct pms_event_ids) events;
    struct pms_text attrs; /* `attr_size` bytes for each event */
    size_t attr_size;
    struct pms_features features;
};

void pms_preamble_release(struct pms_preamble *preamble);

/* The first member of each kind of sink. Call `begin` first and `finish` last. */
struct pms_record_sink {
    struct pms_error *(*begin)(struct pms_record_sink *sink, struct pms_preamble *preamble);
    /* Takes whole records, which may be split between the pieces. */
    struct pms_error *(*append)(struct pms_record_sink *sink, const struct iovec *pieces,
                                size_t count);
    /* Promises that no later record is older than the round before this one. */
    struct pms_error *(*end_round)(struct pms_record_sink *sink);
    /* Takes the features that were known only at the end. */
    struct pms_error *(*finish)(struct pms_record_sink *sink, struct pms_features *late);
    /* Hints that the samples are large, and worth storing compressed from here on. Or NULL. */
    struct pms_error *(*compact)(struct pms_record_sink *sink);
    bool pipe; /* each feature must fit one record */
};

static inline void pms_put_u32(struct pms_text *out, uint32_t value)
{
    pms_text_append(out, &value, sizeof(value));
}

static inline void pms_put_u64(struct pms_text *out, uint64_t value)
{
    pms_text_append(out, &value, sizeof(value));
}
