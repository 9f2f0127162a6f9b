/*
 * Samples that wait for the user part of their call chain, which the kernel sends in a record of
 * its own when their thread returns to user space. A zeroed set is empty.
 */
#pragma once

#include "base/map.h"
#include "base/text.h"
#include "base/vector.h"
#include "sampling/perfdata/events.h"
#include "sampling/stream/decode.h"

/* When more than this waits, all of it goes on without its user part. */
#define PMS_MOST_DEFERRED_BYTES ((size_t)64 << 20)

struct pms_deferred {
    PMS_VECTOR(struct pms_text) waiting; /* each thread's records */
    struct pms_map by_tid;
    size_t waiting_bytes;
    struct pms_text released;
    size_t taken;
    uint64_t cookie;
    struct pms_text addresses; /* of the last user part */
};

static inline uint64_t pms_chain_from_end(const struct pms_sample_extras *extras, size_t back)
{
    return pms_load_u64(extras->chain + (extras->chain_length - back) * sizeof(uint64_t));
}

static inline bool pms_chain_is_deferred(const struct pms_sample_extras *extras)
{
    return extras->chain_length >= 2 && pms_chain_from_end(extras, 2) == PMS_CONTEXT_USER_DEFERRED;
}

/* These may be called only while nothing that was released remains to be taken. */
PMS_MUST_USE struct pms_error *pms_deferred_hold(struct pms_deferred *deferred, int32_t tid,
                                                 const unsigned char *record);
/* Keeps the user part, and releases its thread's samples. `*whole` is false for a short record. */
PMS_MUST_USE struct pms_error *pms_deferred_complete(struct pms_deferred *deferred, int32_t tid,
                                                     const unsigned char *record, bool *whole);
PMS_MUST_USE struct pms_error *pms_deferred_give_up(struct pms_deferred *deferred, int32_t tid);
PMS_MUST_USE struct pms_error *pms_deferred_give_up_all(struct pms_deferred *deferred);

static inline bool pms_deferred_has_released(const struct pms_deferred *deferred)
{
    return deferred->taken < deferred->released.length;
}

/* The next released sample, valid until the next release. */
const unsigned char *pms_deferred_take(struct pms_deferred *deferred);

/* Gives a released sample its user part, if that is the one that came. */
void pms_deferred_join(const struct pms_deferred *deferred, struct pms_sample_extras *extras);

void pms_deferred_release(struct pms_deferred *deferred);
