#include "counting/serve/replies.h"

#include "base/clock.h"

enum { FEWEST_REPLIES = 2 };

/* How old a reply may be for another client: usually, and when a new one would cut readers off. */
#define FRESH (100 * PMS_MILLISECOND)
#define STALE (1000 * PMS_MILLISECOND)

static size_t bytes_held(const struct pms_replies *replies)
{
    size_t bytes = 0;
    PMS_FOR_EACH (reply, &replies->held)
        bytes += (*reply)->text.length;
    return bytes;
}

/* Only the newest is ever shared, so that no client sees a counter go down. */
static struct pms_reply *find_shared(const struct pms_replies *replies)
{
    struct pms_reply *last = replies->held.count ? *pms_vector_last(&replies->held) : NULL;
    if (!last || last->made != replies->newest)
        return NULL;
    bool full = replies->held.count >= FEWEST_REPLIES &&
                bytes_held(replies) + last->text.length > PMS_MAX_REPLY_BYTES;
    return pms_now() < last->made + (full ? STALE : FRESH) ? last : NULL;
}

struct pms_error *pms_replies_take(struct pms_replies *replies, struct pms_reply **reply)
{
    if ((*reply = find_shared(replies))) {
        (*reply)->readers++;
        return NULL;
    }
    PMS_TRY(pms_vector_reserve(&replies->held, 1));
    PMS_OWNED(pms_reply_leave) struct pms_reply *made = PMS_NEED(malloc(sizeof(*made)));
    *made = (struct pms_reply){replies->spare, .readers = 1};
    made->text.length = 0;
    replies->spare = (struct pms_text){0};
    PMS_TRY(replies->write(replies->owner, &made->text));
    uint64_t now = pms_now();
    made->made = replies->newest = PMS_MAX(now, replies->newest + 1);
    made->among = replies;
    *reply = replies->held.items[replies->held.count++] = PMS_TAKE(made);
    return NULL;
}

static void abandon(struct pms_replies *replies, struct pms_reply *reply)
{
    size_t kept = 0;
    PMS_FOR_EACH (other, &replies->held)
        if (*other != reply)
            replies->held.items[kept++] = *other;
    replies->held.count = kept;
    reply->among = NULL;
}

void pms_reply_leave(struct pms_reply *reply)
{
    struct pms_replies *replies = reply->among;
    if (--reply->readers)
        return;
    if (replies)
        abandon(replies, reply);
    if (replies && !replies->spare.bytes)
        replies->spare = reply->text;
    else
        pms_text_release(&reply->text);
    free(reply);
}

uint64_t pms_replies_abandon_excess(struct pms_replies *replies)
{
    if (replies->held.count <= FEWEST_REPLIES || bytes_held(replies) <= PMS_MAX_REPLY_BYTES)
        return 0;
    struct pms_reply *oldest = replies->held.items[0];
    abandon(replies, oldest);
    return oldest->made;
}

void pms_replies_release(struct pms_replies *replies)
{
    PMS_FOR_EACH (reply, &replies->held)
        (*reply)->among = NULL;
    pms_vector_release(&replies->held);
    pms_text_release(&replies->spare);
}
