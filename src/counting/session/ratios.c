/* Which of the usual events are shown with a ratio beside them. */
#include "counting/session/state.h"

/* Whether the columns cover the same PMUs, CPUs and privilege levels. */
static bool comparable(const struct pms_session *session, const struct pms_summed_column *a,
                       const struct pms_summed_column *b)
{
    const struct pms_encoding *x = session->strands.items[a->strands[0]].encoding;
    const struct pms_encoding *y = session->strands.items[b->strands[0]].encoding;
    if (x->cpus.count != y->cpus.count ||
        (x->cpus.count && memcmp(x->cpus.items, y->cpus.items, x->cpus.count * sizeof(int)) != 0))
        return false;
    if (y->pmu->kind == PMS_PMU_SOFTWARE)
        return a->count == session->request->events.events.items[a->event].encoding_count;
    return a->count == b->count && x->pmu == y->pmu &&
           x->modifiers.exclude_user == y->modifiers.exclude_user &&
           x->modifiers.exclude_kernel == y->modifiers.exclude_kernel;
}

/* Of those that would do, the very event that the formula names is the best. */
static size_t find_divisor(const struct pms_session *session, const struct pms_indexes *generic,
                           const struct pms_summed_column *column, const char *name)
{
    size_t found = PMS_NONE;
    PMS_FOR_EACH (position, generic) {
        const struct pms_summed_column *other =
            &session->columns.items[session->shown.items[*position]];
        const struct pms_event *event = &session->request->events.events.items[other->event];
        if (!pms_ratio_takes(name, event) || !comparable(session, column, other))
            continue;
        if (pms_equal(event->generic, name))
            return *position;
        found = PMS_MIN(found, *position);
    }
    return found;
}

static struct pms_pairing pair(const struct pms_session *session, const struct pms_indexes *generic,
                               const struct pms_summed_column *column)
{
    const struct pms_event *event = &session->request->events.events.items[column->event];
    PMS_FOR_EACH (kind, &session->request->plan.ratios) {
        if (!pms_ratio_takes(kind->event.name, event))
            continue;
        size_t over = find_divisor(session, generic, column, kind->over.name);
        if (over != PMS_NONE || pms_ratio_is_over_time(kind))
            return (struct pms_pairing){kind, over};
    }
    return (struct pms_pairing){0};
}

struct pms_error *pms_ratios_pair(struct pms_session *session)
{
    /* There are few distinct generic events, but one may be listed any number of times. */
    enum { MOST_DIVISORS = 256 };
    if (session->request->has_metrics)
        return NULL;
    PMS_SCOPED(pms_vector_release) struct pms_indexes generic = {0};
    const struct pms_summed_column *columns = session->columns.items;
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
