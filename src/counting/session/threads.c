/* Opens a pass on running threads, one thread at a time, as the attach finds them. */
#include "counting/session/state.h"
#include "kernel/attach.h"

/* A thread's run of the session's `opened`. */
struct span {
    size_t first, count;
};

struct attaching {
    struct pms_session *session;
    PMS_VECTOR(struct span) spans; /* for each thread that has counters */
    size_t room;                   /* for so many threads in each strand */
};

static struct pms_error *move_counters(struct pms_session *session, struct pms_strand *strand,
                                       size_t room)
{
    struct pms_counter *moved = PMS_NEED(pms_arena_new(&session->arena, struct pms_counter, room));
    memcpy(moved, strand->items, strand->count * sizeof(*moved));
    PMS_FOR_EACH (counter, &session->opened)
        if ((uintptr_t)*counter - (uintptr_t)strand->items < strand->count * sizeof(*moved))
            *counter = moved + (*counter - strand->items);
    strand->items = moved;
    return NULL;
}

/* The new thread gets counters like the first thread's. */
static struct pms_error *extend(struct attaching *attaching, struct pms_strand *strand, size_t room)
{
    struct pms_session *session = attaching->session;
    size_t thread = attaching->spans.count, each = pms_strand_sites_per_thread(strand);
    if (each && room > attaching->room)
        PMS_TRY(move_counters(session, strand, room * each));
    for (size_t i = 0; i < each; i++)
        PMS_TRY(
            pms_strand_add(session, strand,
                           (struct pms_counter){.site = {session->watched.threads.items[thread].id,
                                                         strand->items[i].site.cpu, -1},
                                                .thread = thread}));
    return NULL;
}

static struct pms_error *add_thread(struct attaching *attaching)
{
    struct pms_session *session = attaching->session;
    size_t room = attaching->room << (attaching->spans.count == attaching->room);
    PMS_TRY(pms_thread_scopes_extend(session));
    PMS_FOR_EACH (strand, &session->strands)
        if (strand->pass == session->pass && pms_strand_follows_threads(strand))
            PMS_TRY(extend(attaching, strand, room));
    PMS_FOR_EACH (clock, &session->clocks)
        PMS_TRY(extend(attaching, clock, room));
    attaching->room = room;
    return pms_vector_push(&attaching->spans, (struct span){0});
}

static struct pms_error *open_thread(void *caller, size_t thread)
{
    struct attaching *attaching = caller;
    struct pms_session *session = attaching->session;
    while (attaching->spans.count <= thread)
        PMS_TRY(add_thread(attaching));
    size_t first = session->opened.count;
    struct pms_error *error = pms_session_open_thread(session, thread);
    attaching->spans.items[thread] = (struct span){first, session->opened.count - first};
    return error;
}

/* Members go before their leader. */
static void close_thread(void *caller, size_t thread)
{
    struct attaching *attaching = caller;
    if (thread >= attaching->spans.count)
        return;
    for (struct span *span = &attaching->spans.items[thread]; span->count;) {
        struct pms_counter **counter =
            &attaching->session->opened.items[span->first + --span->count];
        pms_close(&PMS_TAKE(*counter)->fd);
    }
}

static void drop_closed(struct pms_session *session)
{
    struct pms_counter **opened = session->opened.items;
    size_t groups = 0, counters = 0;
    PMS_FOR_EACH (group, &session->groups) {
        if (!opened[group->first])
            continue;
        session->groups.items[groups] = *group;
        session->groups.items[groups++].first = counters;
        counters += group->count;
    }
    session->groups.count = groups;
    counters = 0;
    PMS_FOR_EACH (counter, &session->opened)
        if (*counter)
            opened[counters++] = *counter;
    session->opened.count = counters;
}

struct pms_error *pms_session_attach(struct pms_session *session)
{
    struct attaching attaching = {session, .room = session->watched.threads.count};
    PMS_TRY(pms_vector_resize(&attaching.spans, attaching.room));
    struct pms_attach_calls calls = {open_thread, close_thread, &attaching};
    PMS_FOR_EACH (strand, &session->strands)
        calls.has_breakpoints |= strand->encoding->type == PERF_TYPE_BREAKPOINT;
    struct pms_error *error = pms_attach(&session->watched, &calls);
    pms_vector_release(&attaching.spans);
    drop_closed(session);
    return error || !session->watched.doubt ? error
                                            : pms_session_note(session, session->watched.doubt);
}
