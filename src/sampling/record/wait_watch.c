#include "sampling/record/wait_watch.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/parse.h"
#include "kernel/cgroup.h"
#include "sampling/record/look.h"
#include "sampling/record/side_band.h"
#include "sampling/record/wait_samplers.h"
#include "sampling/symbols/optional.h"

/* A look costs about 30 us, so each reason has its allowance for one turn. */
enum reason { NO_REASON, LONG_WAIT, WAIT, BY_CHANCE, HAS_STACK, REASONS };
static const size_t allowances[REASONS] = {
    [LONG_WAIT] = 256, [WAIT] = 12, [BY_CHANCE] = 8, [HAS_STACK] = 8};

enum { LONGEST_PROCESS_LIST = 64 << 20, MOST_NEWBORNS = 16, RECORDS_OF_A_RESTLESS_THREAD = 32 };
#define LONG_WAIT_AGE (200 * PMS_MILLISECOND)
#define WAIT_AGE (20 * PMS_MILLISECOND)
#define POLL_CHECK_INTERVAL (200 * PMS_MILLISECOND)

struct pms_followed_thread {
    int32_t pid, tid;
    uint64_t changed; /* the time of its latest record; 0 for one that was only listed */
    uint64_t checked;
    uint64_t found; /* when it was seen to be new, if no record has told of it yet */
    bool blocked, looked_at, ended;
    uint32_t records; /* since the last turn */
};

static const struct pms_sampler *looks_of(const struct pms_wait_watch *watch)
{
    return pms_vector_last(&watch->selection->samplers);
}

static struct pms_error *follow(struct pms_wait_watch *watch, struct pms_followed_thread news,
                                bool is_new)
{
    size_t index = pms_map_get(&watch->by_tid, (uint32_t)news.tid);
    if (news.tid <= 0)
        return NULL;
    if (index == PMS_NONE) {
        watch->ended += news.ended;
        PMS_TRY(pms_vector_push(&watch->threads, news));
        return pms_map_put(&watch->by_tid, (uint32_t)news.tid, watch->threads.count - 1);
    }
    struct pms_followed_thread *thread = &watch->threads.items[index];
    if (news.changed < thread->changed || (thread->ended && !is_new))
        return NULL;
    watch->ended += (size_t)news.ended - (size_t)thread->ended;
    news.checked = is_new ? 0 : thread->checked;
    news.records = thread->records + 1;
    *thread = news;
    return NULL;
}

static void review_rate(struct pms_wait_watch *watch)
{
    bool was_sparse = watch->rate.sparse;
    pms_switch_rate_review(&watch->rate, watch->opened, watch->spells.on);
    if (watch->takes_stacks && watch->rate.sparse != was_sparse)
        watch->dense_since = was_sparse ? pms_look_time(looks_of(watch)) : 0;
}

static void review_spells(struct pms_wait_watch *watch, struct pms_text *out)
{
    if (pms_early_spells_review(&watch->spells, watch->rate.sparse, watch->opened))
        pms_look_mark(looks_of(watch), watch->spells.on ? PMS_LOOK_SPELL_BEGIN : PMS_LOOK_SPELL_END,
                      pms_look_time(looks_of(watch)), out);
}

static void count_sample(struct pms_wait_watch *watch, uint64_t id)
{
    size_t duty = pms_map_get(&watch->stack_events, id);
    bool is_early = duty == PMS_WHILE_THREADS_ARE_BRIEF;
    watch->stacks += duty != PMS_NONE && !is_early;
    watch->early_samples += is_early;
    watch->spells.samples += duty == PMS_NONE;
    watch->spells.extra_samples += is_early || (duty == PMS_WHILE_CALM && watch->rate.busy);
}

struct pms_error *pms_wait_watch_notice(struct pms_wait_watch *watch,
                                        const struct perf_event_header *record)
{
    uint32_t type = record->type;
    if (type == PERF_RECORD_SAMPLE)
        count_sample(watch, *(const uint64_t *)(record + 1));
    bool switches = type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE;
    bool executes = type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC;
    if (!switches && !executes && type != PERF_RECORD_FORK && type != PERF_RECORD_EXIT)
        return NULL;
    /* Births are reported from the whole machine. A cgroup's own threads show by their switches. */
    if (watch->opened->watched.cgroups.count && (executes || type == PERF_RECORD_FORK))
        return NULL;
    if (type == PERF_RECORD_FORK && watch->opened->watched.threads.count &&
        !watch->selection->samplers.items[0].attr.fields.inherit)
        return NULL;
    const struct pms_record_trailer *trailer =
        (const struct pms_record_trailer *)((const char *)record + record->size) - 1;
    struct pms_followed_thread news = {trailer->pid, trailer->tid, trailer->time,
                                       .ended = type == PERF_RECORD_EXIT};
    if (type == PERF_RECORD_FORK) {
        news.pid = ((const int32_t *)(record + 1))[0];
        news.tid = ((const int32_t *)(record + 1))[2];
        watch->last_birth = PMS_MAX(watch->last_birth, news.changed);
        watch->rate.saw_birth = true;
        watch->wakes.births += watch->begin != 0;
        if (pms_threads_are_brief(&watch->spells))
            pms_parents_see_birth(&watch->parents, ((const int32_t *)(record + 1))[3]);
    } else if (type == PERF_RECORD_EXIT) {
        watch->spells.exits++;
        pms_parents_see_end(&watch->parents, news.tid);
    } else if (switches && record->misc & PERF_RECORD_MISC_SWITCH_OUT) {
        news.blocked = !(record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
        watch->switches += watch->begin != 0;
        if (watch->begin)
            PMS_TRY(pms_switch_rate_count(&watch->rate, trailer->cpu, trailer->time));
        if (pms_switch_rate_is_urgent(&watch->rate) && !watch->end)
            review_rate(watch);
    }
    return follow(watch, news, executes || type == PERF_RECORD_FORK);
}

static struct pms_error *forget_ended(struct pms_wait_watch *watch)
{
    if (watch->ended <= watch->threads.count / 2)
        return NULL;
    size_t kept = 0;
    pms_map_clear(&watch->by_tid);
    PMS_FOR_EACH (thread, &watch->threads) {
        if (thread->ended)
            continue;
        PMS_TRY(pms_map_put(&watch->by_tid, (uint32_t)thread->tid, kept));
        watch->threads.items[kept++] = *thread;
    }
    watch->threads.count = kept;
    watch->ended = 0;
    return NULL;
}

static bool is_overdue(const struct pms_followed_thread *thread, uint64_t now)
{
    return thread->blocked && !thread->looked_at && now >= thread->changed + WAIT_AGE;
}

/* What is known of a thread is a turn or two old, which is longer than most waits. */
static enum reason find_reason(const struct pms_wait_watch *watch,
                               const struct pms_followed_thread *thread, uint64_t now)
{
    uint64_t age = now - PMS_MIN(thread->changed ?: thread->found, now);
    if (thread->ended)
        return NO_REASON;
    if (watch->dense_since && thread->changed >= watch->dense_since)
        return is_overdue(thread, now) ||
                       (age < POLL_CHECK_INTERVAL && now - thread->checked > POLL_CHECK_INTERVAL)
                   ? HAS_STACK
                   : NO_REASON;
    /* The kernel samples its short waits. If this is a long one, the next turn will find it. */
    if (watch->takes_stacks && !watch->end && thread->records >= RECORDS_OF_A_RESTLESS_THREAD &&
        now - thread->checked <= POLL_CHECK_INTERVAL)
        return NO_REASON;
    if (is_overdue(thread, watch->end ? UINT64_MAX : now))
        return age >= LONG_WAIT_AGE || thread->changed < watch->begin || watch->end ? LONG_WAIT
                                                                                    : WAIT;
    return !watch->takes_stacks && age < LONG_WAIT_AGE ? BY_CHANCE : NO_REASON;
}

static struct pms_error *take_turn(struct pms_wait_watch *watch, uint64_t now, bool whole,
                                   struct pms_text *out)
{
    size_t taken[REASONS] = {0}, count = watch->threads.count;
    size_t first = count ? pms_hash_mix(++watch->turn) % count : 0;
    for (size_t i = 0; i < count; i++) {
        struct pms_followed_thread *thread = &watch->threads.items[(first + i) % count];
        enum reason reason = find_reason(watch, thread, now);
        thread->records = 0;
        if (taken[reason]++ >= allowances[reason] && !(whole && reason == LONG_WAIT))
            continue;
        enum pms_look_aim aim = reason != HAS_STACK    ? PMS_FIND_STACK
                                : watch->kernel_hidden ? PMS_FIND_STATE
                                                       : PMS_FIND_POLLED;
        enum pms_look_outcome outcome =
            pms_look_at(looks_of(watch), thread->pid, thread->tid, aim, out);
        thread->looked_at |= reason == LONG_WAIT || is_overdue(thread, now);
        thread->checked = outcome == PMS_SAW_NOTHING ? thread->checked : now;
        thread->ended = outcome == PMS_SAW_END;
        watch->ended += thread->ended;
        taken[reason] -= thread->ended;
        watch->was_refused |= outcome == PMS_SAW_STATE;
    }
    return forget_ended(watch);
}

static bool is_followed(const struct pms_wait_watch *watch, uint64_t tid)
{
    size_t index = pms_map_get(&watch->by_tid, tid);
    return index != PMS_NONE && !watch->threads.items[index].ended;
}

static struct pms_error *read_id(pid_t task, const char *key, uint64_t *id)
{
    PMS_SCOPED(pms_arena_release) struct pms_arena arena = {0};
    const char *text = NULL;
    PMS_TRY(pms_unless_mishap(pms_task_field(&arena, task, key, &text)));
    if (!text || !pms_parse_unsigned(text, id))
        *id = 0;
    return NULL;
}

/* A thread that serves one request may have ended by the time that its birth is reported. */
static struct pms_error *follow_newborns(struct pms_wait_watch *watch, uint64_t now)
{
    if (watch->takes_stacks || now > watch->last_birth + LONG_WAIT_AGE ||
        !watch->selection->samplers.items[0].attr.fields.inherit)
        return NULL;
    pid_t last = pms_last_task_id(), known = watch->last_task_id ?: last;
    watch->last_task_id = last;
    for (pid_t id = last; id > PMS_MAX(known, last - MOST_NEWBORNS); id--) {
        uint64_t process = 0, parent = 0;
        if (pms_map_get(&watch->by_tid, (uint32_t)id) == PMS_NONE)
            PMS_TRY(read_id(id, "Tgid:", &process));
        if (process == (uint64_t)id)
            PMS_TRY(read_id(id, "PPid:", &parent));
        if (is_followed(watch, parent ?: process))
            PMS_TRY(follow(watch, (struct pms_followed_thread){(pid_t)process, id, .found = now},
                           false));
    }
    return NULL;
}

static struct pms_error *follow_listed(struct pms_wait_watch *watch, pid_t pid, pid_t tid)
{
    return follow(watch, (struct pms_followed_thread){pid, tid, .blocked = true}, false);
}

static struct pms_error *follow_process(struct pms_wait_watch *watch, pid_t pid)
{
    PMS_SCOPED(pms_vector_release) struct pms_task_ids threads = {0};
    PMS_TRY(pms_unless_mishap(pms_process_threads(pid, &threads)));
    PMS_FOR_EACH (tid, &threads)
        PMS_TRY(follow_listed(watch, pid, *tid));
    return NULL;
}

static struct pms_error *follow_all(struct pms_wait_watch *watch)
{
    PMS_SCOPED(pms_vector_release) struct pms_task_ids processes = {0};
    PMS_TRY(pms_all_processes(&processes));
    PMS_FOR_EACH (pid, &processes)
        PMS_TRY(follow_process(watch, *pid));
    return NULL;
}

static struct pms_error *follow_cgroup(void *owner, const char *name)
{
    struct pms_wait_watch *watch = owner;
    PMS_SCOPED(pms_text_release) struct pms_text path = {0};
    PMS_SCOPED(pms_text_release) struct pms_text list = {0};
    pms_text_printf(&path, "%s/%s/cgroup.procs", watch->opened->watched.cgroup_root, name);
    PMS_TRY(pms_text_check(&path));
    PMS_TRY(pms_unless_mishap(
        pms_file_read(AT_FDCWD, pms_text_string(&path), LONGEST_PROCESS_LIST, &list)));
    pms_text_char(&list, '\0');
    PMS_TRY(pms_text_check(&list));
    uint64_t pid;
    for (char *rest = list.bytes; rest;)
        if (pms_parse_unsigned(strsep(&rest, "\n"), &pid))
            PMS_TRY(follow_process(watch, (pid_t)pid));
    return NULL;
}

struct pms_error *pms_wait_watch_begin(struct pms_wait_watch *watch, bool has_child,
                                       struct pms_text *out)
{
    const struct pms_watched *watched = &watch->opened->watched;
    PMS_FOR_EACH (sampler, &watch->selection->samplers)
        for (size_t i = 0; sampler->serves_waits && i < sampler->ids.count; i++)
            PMS_TRY(pms_map_put(&watch->stack_events, sampler->ids.items[i], sampler->duty));
    watch->takes_stacks = pms_steady_switch_sampler(watch->selection) != PMS_NONE;
    watch->spells = pms_early_spells_for(watch->selection);
    pms_switch_rate_begin(&watch->rate, watch->opened);
    watch->begin = pms_look_time(looks_of(watch));
    watch->dense_since = watch->takes_stacks && !watch->rate.sparse ? watch->begin : 0;
    pms_look_mark(looks_of(watch), PMS_LOOK_BEGIN, watch->begin, out);
    if (has_child)
        return NULL;
    PMS_FOR_EACH (thread, &watched->threads)
        PMS_TRY(follow_listed(watch, thread->process, thread->id));
    PMS_FOR_EACH (cgroup, &watched->cgroups)
        PMS_TRY(pms_cgroups_walk(watched->cgroup_root, cgroup->name, follow_cgroup, watch));
    if (!watched->threads.count && !watched->cgroups.count)
        PMS_TRY(follow_all(watch));
    return take_turn(watch, watch->begin, true, out);
}

struct pms_error *pms_wait_watch_look(struct pms_wait_watch *watch, struct pms_text *out)
{
    if (!watch->begin)
        return NULL;
    review_spells(watch, out);
    review_rate(watch);
    uint64_t now = pms_look_time(looks_of(watch));
    PMS_TRY(
        pms_wake_budget_review(&watch->wakes, now - watch->begin, watch->selection, watch->opened));
    if (now < watch->next_look)
        return NULL;
    watch->next_look = now + (uint64_t)pms_wait_watch_interval_ms(watch) * PMS_MILLISECOND / 4 * 3;
    PMS_TRY(follow_newborns(watch, now));
    return take_turn(watch, now, false, out);
}

struct pms_error *pms_wait_watch_end(struct pms_wait_watch *watch, struct pms_text *out)
{
    if (!watch->begin)
        return NULL;
    watch->end = pms_look_time(looks_of(watch));
    PMS_TRY(take_turn(watch, watch->end, true, out));
    watch->end = pms_look_time(looks_of(watch));
    pms_look_mark(looks_of(watch), PMS_LOOK_END, watch->end, out);
    if (!watch->was_refused)
        return NULL;
    return pms_selection_note(watch->selection,
                              "some waits have a state but no stack, because this user may not "
                              "read the program's memory\nRun as root, start the program from "
                              "pmuscope, or: sudo sysctl kernel.yama.ptrace_scope=0");
}

void pms_wait_watch_release(struct pms_wait_watch *watch)
{
    pms_vector_release(&watch->rate.cpus);
    pms_parents_release(&watch->parents);
    pms_vector_release(&watch->threads);
    pms_map_release(&watch->by_tid);
    pms_map_release(&watch->stack_events);
}
