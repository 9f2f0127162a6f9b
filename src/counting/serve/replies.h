/* The rendered documents that clients are still reading. Those who ask together share one. */
#pragma once

#include "base/text.h"
#include "base/vector.h"

/* Beyond this, the oldest reply must go before another is made. Two always have room. */
#define PMS_MAX_REPLY_BYTES ((size_t)32 << 20)

typedef struct pms_error *pms_reply_writer(void *owner, struct pms_text *out);

struct pms_reply {
    struct pms_text text;
    uint64_t made; /* when; no two have the same time */
    size_t readers;
    struct pms_replies *among; /* NULL once it has been abandoned */
};

/* Set the first two, and leave the rest zero. */
struct pms_replies {
    pms_reply_writer *write;
    void *owner;

    PMS_VECTOR(struct pms_reply *) held; /* oldest first */
    uint64_t newest;
    struct pms_text spare; /* the memory of a reply that has been read */
};

/* The reply for one more reader, who must leave it. */
PMS_MUST_USE struct pms_error *pms_replies_take(struct pms_replies *replies,
                                                struct pms_reply **reply);

/* Frees it after its last reader, even when its list has been released. */
void pms_reply_leave(struct pms_reply *reply);
PMS_DEFINE_OWNED(struct pms_reply, pms_reply_leave)

/* If too much is held, gives up the oldest and returns its `made`, to find its readers by. Or 0. */
uint64_t pms_replies_abandon_excess(struct pms_replies *replies);

void pms_replies_release(struct pms_replies *replies);
