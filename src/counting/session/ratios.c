/* Which of the usual events are shown with a ratio beside them. */
#include "counting/result/ratio.h"
#include "counting/session/state.h"

static const struct pms_ratio_kind rate = {NULL, "", "/sec", 1e3};

/* Whether the columns cover the same PMUs and privilege levels. */
static bool comparable(const struct pms_session *session, const struct pms_column *a,
                       const struct pms_column *b)
{
    const struct pms_encoding *x = session->strands.items[a->strands[0]].encoding;
    const struct pms_encoding *y = session->strands.items[b->strands[0]].encoding;
    if (y->pmu->kind == PMS_PMU_SOFTWARE)
        return a->count == session->request->events.events.items[a->event].encoding_count;
    return a->count == b->count && x->pmu == y->pmu &&
           x->modifiers.exclude_user == y->modifiers.exclude_user &&
           x->modifiers.exclude_kernel == y->modifiers.exclude_kernel;
}

static size_t find_divisor(const struct pms_session *session, const struct pms_indexes *generic,
                           const struct pms_column *column, const char *name)
{
    PMS_FOR_EACH (position, generic) {
        const struct pms_column *other = &session->columns.items[session->shown.items[*position]];
        if (pms_equal(session->request->events.events.items[other->event].generic, name) &&
            comparable(session, column, other))
            return *position;
    }
    return PMS_NONE;
}

static struct pms_pairing pair(const struct pms_session *session, const struct pms_indexes *generic,
                               const struct pms_column *column)
{
    const struct pms_event *event = &session->request->events.events.items[column->event];
    for (const struct pms_usual_ratio *usual = pms_usual_ratios; event->generic && usual->event;
         usual++) {
        if (!pms_equal(usual->event, event->generic))
            continue;
        size_t over = usual->over ? find_divisor(session, generic, column, usual->over) : PMS_NONE;
        if (!usual->over || over != PMS_NONE)
            return (struct pms_pairing){&usual->kind, over};
    }
    if (event->tool || *event->unit || event->encodings[0].pmu->kind == PMS_PMU_UNCORE)
        return (struct pms_pairing){0};
    size_t over = find_divisor(session, generic, column, "task-clock");
    if (over == PMS_NONE)
        over = find_divisor(session, generic, column, "cpu-clock");
    return (struct pms_pairing){over == PMS_NONE ? NULL : &rate, over};
}

struct pms_error *pms_ratios_pair(struct pms_session *session)
{
    /* There are few distinct generic events, but one may be listed any number of times. */
    enum { MOST_DIVISORS = 256 };
    if (session->request->has_metrics)
        return NULL;
    PMS_SCOPED(pms_vector_release) struct pms_indexes generic = {0};
    const struct pms_column *columns = session->columns.items;
    for (size_t i = 0; i < session->shown.count && generic.count < MOST_DIVISORS; i++)
        if (session->request->events.events.items[columns[session->shown.items[i]].event].generic &&
            columns[session->shown.items[i]].count)
            PMS_TRY(pms_vector_push(&generic, i));
    session->pairings =
        PMS_NEED(pms_arena_new(&session->arena, struct pms_pairing, session->shown.count));
    for (size_t i = 0; i < session->shown.count; i++)
        session->pairings[i] = pair(session, &generic, &columns[session->shown.items[i]]);
    return NULL;
}
