/* A session's life: opening, starting, stopping and reading. */
#include "base/clock.h"
#include "base/remedy.h"
#include "counting/session/round.h"
#include "kernel/switching.h"

static bool is_cpu_wide(const struct pms_target *target)
{
    return target->all_cpus || target->cpus || target->cgroups;
}

static struct pms_error *watch_event_cgroups(struct pms_session *session)
{
    const struct pms_strings *names = &session->options.event_cgroups;
    size_t events = session->request->events.events.count;
    if (!names->count)
        return NULL;
    if (names->count > events)
        return pms_error_new(PMS_ERROR_INVALID, "%zu cgroups are named for %zu events",
                             names->count, events);
    session->cgroup_of_event = PMS_NEED(pms_arena_new(&session->arena, size_t, events));
    for (size_t i = 0; i < events; i++) {
        const char *name = names->count == 1  ? names->items[0]
                           : i < names->count ? names->items[i]
                                              : "";
        PMS_TRY(pms_watched_add_cgroup(&session->watched, name, &session->cgroup_of_event[i]));
    }
    return NULL;
}

static struct pms_error *watch(struct pms_session *session, const struct pms_target *target)
{
    PMS_TRY(pms_target_copy(target, &session->target));
    target = &session->target;
    if (target->scope > PMS_SCOPE_THREAD && !is_cpu_wide(target))
        return pms_error_new(PMS_ERROR_INVALID,
                             "counts can be split by CPU, core, die and the "
                             "like only when whole CPUs are watched (%s)",
                             pms_remedy(PMS_REMEDY_WHOLE_CPUS));
    PMS_TRY(pms_watched_find(session->request->events.context, target, &session->watched));
    return session->options.with_descendants
               ? pms_watched_add_descendants(&session->watched, SIZE_MAX, &(size_t){0})
               : NULL;
}

static struct pms_error *open_views(struct pms_session *session)
{
    unsigned kinds = 1U << PMS_SCOPE_ALL | 1U << session->target.scope;
    if (!session->watched.threads.count)
        kinds |= pms_metrics_scope_kinds(session->request->metrics);
    for (enum pms_scope_kind kind = 0; kind < PMS_SCOPE_KINDS; kind++) {
        struct pms_scope_counts *view = &session->views[kind];
        view->used = kinds >> kind & 1;
        if (view->used && kind != PMS_SCOPE_THREAD)
            PMS_TRY(pms_scopes_open(session->request->events.context, kind,
                                    session->target.cache_level, &view->scopes));
    }
    return pms_thread_scopes_extend(session);
}

struct pms_error *pms_session_open_with(struct pms_request *request,
                                        const struct pms_target *target,
                                        const struct pms_session_options *options,
                                        struct pms_session **session)
{
    PMS_OWNED(pms_session_free) struct pms_session *made = PMS_NEED(calloc(1, sizeof(*made)));
    made->request = request;
    made->options = *options;
    made->opener.context = request->events.context;
    PMS_TRY(watch(made, target));
    bool whole_cores = pms_target_has_whole_cores(&made->target) && !options->event_cgroups.count;
    PMS_TRY(pms_request_settle_for(request, whole_cores, &made->request));
    PMS_TRY(watch_event_cgroups(made));
    made->times =
        PMS_NEED(pms_arena_new(&made->arena, struct pms_pass_times, made->request->plan.passes));
    PMS_TRY(open_views(made));
    PMS_TRY(pms_columns_build(made));
    PMS_TRY(pms_ratios_pair(made));
    PMS_TRY(pms_session_open_pass(made));
    if (!options->keep_failed)
        PMS_TRY(pms_session_check_countable(made));
    *session = PMS_TAKE(made);
    return NULL;
}

struct pms_error *pms_session_open(struct pms_request *request, const struct pms_target *target,
                                   struct pms_session **session)
{
    return pms_session_open_with(request, target, &(struct pms_session_options){0}, session);
}

struct pms_error *pms_session_next_pass(struct pms_session *session, pid_t child)
{
    PMS_TRY(pms_session_read_counters(session));
    pms_tools_count(session, false);
    pms_session_close_counters(session);
    session->pass++;
    session->ever_started = session->has_usage = false;
    PMS_FOR_EACH (thread, &session->watched.threads)
        if (thread->id == session->target.child)
            thread->id = thread->process = child;
    session->target.child = child;
    return pms_session_open_pass(session);
}

static struct pms_error *switch_counters(struct pms_session *session, bool on)
{
    PMS_SCOPED(pms_round_end) struct pms_round round = {session};
    while (pms_round_next(&round)) {
        PMS_FOR_EACH (group, &session->groups) {
            const struct pms_counter *leader = session->opened.items[group->first];
            if ((on && group->starts_on_exec && !session->ever_started) ||
                !pms_round_has(&round, leader))
                continue;
            int result = pms_perf_enable(leader->fd, on);
            if (result < 0)
                return pms_error_system(-result, "cannot %s the counters", on ? "start" : "stop");
        }
    }
    return NULL;
}

static struct pms_error *start_counters(void *session)
{
    return switch_counters(session, true);
}

static struct pms_error *stop_counters(void *session)
{
    return switch_counters(session, false);
}

struct pms_error *pms_session_start(struct pms_session *session)
{
    if (session->running)
        return NULL;
    uint64_t began = pms_now();
    PMS_TRY(pms_tools_advance(session));
    PMS_TRY(start_counters(session));
    session->switching_ns += pms_now() - began;
    PMS_TRY(pms_switch_latecomers(&session->watched, start_counters, session));
    session->running = session->ever_started = true;
    return NULL;
}

struct pms_error *pms_session_stop(struct pms_session *session)
{
    if (!session->running)
        return NULL;
    uint64_t began = pms_now();
    PMS_TRY(stop_counters(session));
    PMS_TRY(pms_tools_advance(session));
    session->switching_ns += pms_now() - began;
    session->running = false;
    return pms_switch_latecomers(&session->watched, stop_counters, session);
}

struct pms_error *pms_session_summarise(struct pms_session *session, bool interval,
                                        const struct pms_result **result)
{
    pms_tools_count(session, interval);
    PMS_TRY(pms_scope_counts_sum(session, interval));
    PMS_TRY(pms_running_time_estimate(session, interval));
    PMS_TRY(pms_session_build_rows(session, interval));
    *result = &session->result;
    return NULL;
}

static struct pms_error *read_result(struct pms_session *session, bool interval,
                                     const struct pms_result **result)
{
    PMS_TRY(pms_session_read_counters(session));
    PMS_TRY(pms_tools_advance(session));
    return pms_session_summarise(session, interval, result);
}

struct pms_error *pms_session_read(struct pms_session *session, const struct pms_result **result)
{
    return read_result(session, false, result);
}

struct pms_error *pms_session_read_interval(struct pms_session *session,
                                            const struct pms_result **result)
{
    PMS_TRY(read_result(session, true, result));
    PMS_FOR_EACH (strand, &session->strands)
        PMS_FOR_EACH (counter, strand)
            counter->mark = counter->now;
    struct pms_stopwatch *watches = session->times[session->pass].watch;
    for (size_t tool = 0; tool < PMS_LENGTH(session->times->watch); tool++)
        watches[tool].mark = watches[tool].total;
    return NULL;
}

struct pms_error *pms_session_peek_interval(struct pms_session *session,
                                            const struct pms_result **result)
{
    return read_result(session, true, result);
}

void pms_session_set_usage(struct pms_session *session, struct pms_usage usage)
{
    session->has_usage = true;
    session->usage = usage;
}

const struct pms_watched *pms_session_watched(const struct pms_session *session)
{
    return &session->watched;
}

void pms_session_free(struct pms_session *session)
{
    if (!session)
        return;
    pms_session_close_counters(session);
    for (size_t kind = 0; kind < PMS_SCOPE_KINDS; kind++) {
        pms_scopes_release(&session->views[kind].scopes);
        pms_vector_release(&session->views[kind].cells);
        pms_vector_release(&session->views[kind].subtotals);
    }
    void *const vectors[] = {&session->strands,      &session->clocks,  &session->opened,
                             &session->groups,       &session->columns, &session->shown,
                             &session->row_of_shown, &session->notes,   &session->refusals,
                             &session->cpu_times,    &session->visited};
    for (size_t i = 0; i < PMS_LENGTH(vectors); i++)
        pms_vector_release(vectors[i]);
    pms_watched_release(&session->watched);
    pms_result_release(&session->result);
    pms_arena_release(&session->arena);
    free(session);
}
