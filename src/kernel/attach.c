/*
 * A thread that starts while events are being opened inherits none, some or all of them, and /proc
 * does not say which. Usually none starts, and one sweep over the threads is enough. Otherwise:
 *
 * - A thread that may start others gets a mark before its events and one after. A new thread that
 *   shows the second has all of them, and one that shows neither gets its own.
 * - One that shows only the first is torn. Unless it soon ends, its ancestor's events are closed,
 *   which takes every copy with them, and opened again.
 * - Marks cost a descriptor for each CPU, so a sleeping thread gets none. If it turns out to have
 *   run, its events are opened again, with marks.
 */
#include "kernel/attach.h"

#include <errno.h>

#include "base/clock.h"
#include "base/parse.h"
#include "kernel/marks.h"
#include "kernel/procfs.h"

#define PAUSE (PMS_MILLISECOND / 10)
/* More CPU time than the kernel needs to finish a thread that has begun to inherit. */
#define CLONE_TIME (PMS_MILLISECOND / 4)
/* How long to wait for threads to get that time, before and after the target was seen to grow. */
#define CALM_WAIT (50 * PMS_MILLISECOND)
#define RESTLESS_WAIT (500 * PMS_MILLISECOND)
/* For the whole, beside a multiple of what the first sweep took. */
#define LONGEST_ATTACH (5 * PMS_SECOND)

enum {
    SWEEPS_ALLOWED = 20,
    YOUNGEST = 8, /* so many new threads are marked even if asleep, as each may start the next */
};

struct task {
    pid_t process, id;
    size_t thread; /* among the watched, or PMS_NONE */

    bool was_listed; /* when the first sweep was given up */
    bool has_own, is_marked;
    bool past_clone; /* whatever it was starting as it got its events can now be seen */
    size_t first_mark;
    int anchor;
    uint64_t switches;          /* when it was found asleep */
    uint64_t patience, redo_at; /* with torn descendants */

    size_t ancestor;   /* the task whose mark it has shown, or PMS_NONE */
    size_t shown_mark; /* that task's `first_mark` at the time */
    bool inherited_all;
};

struct attach {
    struct pms_watched *watched;
    const struct pms_attach_calls *calls;
    PMS_VECTOR(struct task) tasks;
    struct pms_map task_of_id;
    struct pms_indexes listed; /* oldest first */
    struct pms_marks marks;
    struct pms_indexes task_of_mark;
    struct pms_sightings seen;
    bool sleepers_suspect; /* a task may have inherited from one since they were checked */
    uint64_t deadline;
};

static void pause_for(uint64_t nanoseconds)
{
    nanosleep(&(struct timespec){0, (long)nanoseconds}, NULL);
}

static struct pms_error *find_task(struct attach *attach, pid_t process, pid_t id, size_t *index)
{
    *index = pms_map_get(&attach->task_of_id, (uint64_t)id);
    if (*index != PMS_NONE)
        return NULL;
    *index = attach->tasks.count;
    PMS_TRY(pms_vector_push(
        &attach->tasks, (struct task){process, id, PMS_NONE, .anchor = -1, .ancestor = PMS_NONE}));
    return pms_map_put(&attach->task_of_id, (uint64_t)id, *index);
}

static struct pms_error *list_tasks(struct attach *attach)
{
    const struct pms_watched *watched = attach->watched;
    PMS_SCOPED(pms_vector_release) struct pms_task_ids ids = {0};
    attach->listed.count = 0;
    size_t index;
    PMS_FOR_EACH (id, &watched->lone_threads)
        PMS_TRY(pms_vector_push(&attach->listed, pms_map_get(&attach->task_of_id, (uint64_t)*id)));
    PMS_FOR_EACH (process, &watched->processes) {
        ids.count = 0;
        PMS_TRY(pms_process_threads(*process, &ids));
        PMS_FOR_EACH (id, &ids) {
            PMS_TRY(find_task(attach, *process, *id, &index));
            PMS_TRY(pms_vector_push(&attach->listed, index));
        }
    }
    return NULL;
}

static struct pms_error *open_events(struct attach *attach, struct task *task)
{
    if (task->thread == PMS_NONE) {
        PMS_TRY(pms_watched_add_thread(attach->watched, task->process, task->id));
        task->thread = attach->watched->threads.count - 1;
    }
    task->has_own = true;
    const struct pms_attach_calls *calls = attach->calls;
    struct pms_error *refusal = calls->open(calls->caller, task->thread);
    if (!refusal || task->anchor >= 0 || pms_error_is_mishap(refusal))
        return refusal;
    /* A group is refused if its leader has just been swapped to a new thread. */
    pms_error_free(refusal);
    calls->close(calls->caller, task->thread);
    PMS_CLOSED __attribute__((unused)) int anchor = pms_anchor_open(task->id);
    return calls->open(calls->caller, task->thread);
}

static void close_events(struct attach *attach, struct task *task)
{
    if (task->has_own)
        attach->calls->close(attach->calls->caller, task->thread);
    for (size_t i = 0; task->is_marked && i < 2; i++)
        if (task->first_mark + i < attach->task_of_mark.count)
            pms_marks_remove(&attach->marks, task->first_mark + i);
    pms_close(&task->anchor);
    task->has_own = task->is_marked = task->past_clone = false;
    task->redo_at = 0;
}

static void close_all(struct attach *attach)
{
    PMS_FOR_EACH (task, &attach->tasks)
        close_events(attach, task);
}

static struct pms_error *put_mark(struct attach *attach, size_t index)
{
    size_t mark;
    PMS_TRY(pms_marks_put(&attach->marks, attach->tasks.items[index].id, &mark));
    return pms_vector_push(&attach->task_of_mark, index);
}

static struct pms_error *open_marked(struct attach *attach, size_t index)
{
    struct task *task = &attach->tasks.items[index];
    if (task->anchor < 0)
        task->anchor = pms_anchor_open(task->id);
    task->is_marked = true;
    task->first_mark = attach->task_of_mark.count;
    PMS_TRY(put_mark(attach, index));
    PMS_TRY(open_events(attach, task));
    PMS_TRY(put_mark(attach, index));
    pms_close(&task->anchor);
    return NULL;
}

static struct pms_error *open_as_needed(struct attach *attach, size_t index)
{
    struct task *task = &attach->tasks.items[index];
    bool goes_unmarked = !attach->calls->has_breakpoints &&
                         pms_task_sleeps(task->process, task->id, &task->switches);
    return goes_unmarked ? open_events(attach, task) : open_marked(attach, index);
}

/* NULL if the task has shown no mark, or only marks that are gone. */
static struct task *ancestor_of(const struct attach *attach, const struct task *task)
{
    struct task *ancestor =
        task->ancestor == PMS_NONE ? NULL : &attach->tasks.items[task->ancestor];
    return ancestor && ancestor->is_marked && ancestor->first_mark == task->shown_mark ? ancestor
                                                                                       : NULL;
}

/* This may move the tasks. */
static struct pms_error *read_marks(struct attach *attach)
{
    attach->seen.count = 0;
    PMS_TRY(pms_marks_read(&attach->marks, &attach->seen));
    PMS_FOR_EACH (sighting, &attach->seen) {
        size_t index, ancestor = attach->task_of_mark.items[sighting->mark];
        PMS_TRY(find_task(attach, sighting->process, sighting->task, &index));
        struct task *task = &attach->tasks.items[index];
        /* Beside a newer mark, an older one was inherited for some CPUs only, and so no event was.
         */
        if (index == ancestor || (ancestor_of(attach, task) && sighting->mark < task->shown_mark))
            continue;
        task->inherited_all &= ancestor_of(attach, task) != NULL;
        task->ancestor = ancestor;
        task->shown_mark = attach->tasks.items[ancestor].first_mark;
        task->inherited_all |= sighting->mark != task->shown_mark;
    }
    return NULL;
}

/* Nothing can be said of a task that has had no chance to show its marks. This may move the tasks.
 */
static struct pms_error *wait_until_run(struct attach *attach, pid_t process, pid_t id)
{
    while (!pms_task_has_run(process, id) && pms_now() < attach->deadline) {
        pause_for(PAUSE);
        PMS_TRY(read_marks(attach));
    }
    return NULL;
}

static struct pms_error *adopt(struct attach *attach, size_t index, bool is_young, bool *settled)
{
    struct task *task = &attach->tasks.items[index];
    if (task->has_own || ancestor_of(attach, task))
        return NULL;
    pid_t id = task->id;
    PMS_TRY(wait_until_run(attach, task->process, id));
    /* Opening it also waits for a task that is just now being given its first CPU. */
    PMS_CLOSED int anchor = pms_anchor_open(id);
    PMS_TRY(read_marks(attach));
    if (ancestor_of(attach, &attach->tasks.items[index]))
        return NULL;
    *settled = false;
    if (attach->marks.overflowed) {
        PMS_FOR_EACH (each, &attach->tasks)
            if (each->is_marked)
                close_events(attach, each);
        PMS_TRY(read_marks(attach));
        attach->marks.overflowed = false;
    }
    if (anchor == -ESRCH && attach->tasks.items[index].thread == PMS_NONE)
        return NULL;
    attach->sleepers_suspect = true;
    return is_young ? open_marked(attach, index) : open_as_needed(attach, index);
}

/* Threads that start often are short-lived, or stop starting, so each attempt waits longer. */
static struct pms_error *mend_torn(struct attach *attach, bool *settled)
{
    PMS_TRY(read_marks(attach));
    bool waiting = false;
    PMS_FOR_EACH (task, &attach->tasks) {
        struct task *ancestor = task->inherited_all ? NULL : ancestor_of(attach, task);
        struct pms_task_status status;
        if (!ancestor)
            continue;
        *settled = false;
        if (!pms_task_status(task->process, task->id, &status) || status.ended) {
            task->ancestor = PMS_NONE;
        } else if (!ancestor->redo_at) {
            ancestor->patience = PMS_MAX(4 * ancestor->patience, PMS_MILLISECOND);
            ancestor->redo_at = pms_now() + ancestor->patience;
        } else if (pms_now() >= ancestor->redo_at) {
            close_events(attach, ancestor);
        } else {
            waiting = true;
        }
    }
    if (waiting)
        pause_for(PAUSE);
    return NULL;
}

static struct pms_error *check_sleepers(struct attach *attach, bool *settled)
{
    attach->sleepers_suspect = false;
    for (size_t i = 0; i < attach->tasks.count; i++) {
        struct task *task = &attach->tasks.items[i];
        uint64_t switches;
        if (!task->has_own || task->is_marked)
            continue;
        if (!pms_task_sleeps(task->process, task->id, &switches) || switches != task->switches) {
            *settled = false;
            close_events(attach, task);
            PMS_TRY(open_marked(attach, i));
        }
        PMS_TRY(read_marks(attach));
    }
    return NULL;
}

/* A thread inherits some time before it is listed. One that sleeps is not starting another. */
static struct pms_error *wait_for_clones(struct attach *attach, uint64_t longest)
{
    uint64_t deadline = pms_now() + longest;
    for (bool waiting = true; waiting && pms_now() < deadline;) {
        waiting = false;
        for (size_t i = 0; i < attach->tasks.count; i++) {
            struct task *task = &attach->tasks.items[i];
            struct pms_task_status status;
            if (!task->has_own || task->past_clone)
                continue;
            task->past_clone = !pms_task_status(task->process, task->id, &status) || !status.busy ||
                               task->id == gettid();
            if (!task->past_clone && task->anchor < 0)
                task->anchor = pms_anchor_open(task->id);
            task->past_clone = task->past_clone || pms_anchor_time(task->anchor) >= CLONE_TIME;
            waiting |= !task->past_clone;
            PMS_TRY(read_marks(attach));
        }
        if (waiting)
            pause_for(PAUSE);
    }
    PMS_FOR_EACH (task, &attach->tasks) {
        task->past_clone = task->has_own;
        pms_close(&task->anchor);
    }
    return NULL;
}

/* Child processes are not listed, but one that is torn shows its mark only once it has run. */
static struct pms_error *wait_for_children(struct attach *attach)
{
    PMS_SCOPED(pms_vector_release) struct pms_processes children = {0};
    PMS_FOR_EACH (process, &attach->watched->processes)
        if (!pms_watched_is_descendant(attach->watched, *process))
            PMS_TRY(pms_process_descendants(*process, &children));
    PMS_FOR_EACH (child, &children)
        PMS_TRY(wait_until_run(attach, child->id, child->id));
    return NULL;
}

static struct pms_error *adopt_listed(struct attach *attach, bool *settled)
{
    PMS_TRY(list_tasks(attach));
    for (size_t age = 0; age < attach->listed.count && pms_now() < attach->deadline; age++)
        PMS_TRY(adopt(attach, attach->listed.items[attach->listed.count - 1 - age], age < YOUNGEST,
                      settled));
    return mend_torn(attach, settled);
}

/*
 * Whatever is listed now has inherited only from the first sweep, whose events all go. They go one
 * thread at a time and the newest first, since closing a tracepoint's last event takes long.
 */
static struct pms_error *start_over(struct attach *attach)
{
    if (attach->calls->has_breakpoints)
        close_all(attach);
    PMS_TRY(list_tasks(attach));
    PMS_FOR_EACH (index, &attach->listed)
        attach->tasks.items[*index].was_listed = true;
    for (size_t i = attach->tasks.count; i--;) {
        close_events(attach, &attach->tasks.items[i]);
        if (attach->tasks.items[i].was_listed)
            PMS_TRY(open_as_needed(attach, i));
        PMS_TRY(read_marks(attach));
    }
    attach->sleepers_suspect = true;
    return NULL;
}

/* A listing can skip threads while others end, so it takes two in a row that bring no news. */
static struct pms_error *follow_new_threads(struct attach *attach)
{
    PMS_TRY(pms_marks_open(&attach->marks, attach->watched->cpus));
    PMS_TRY(start_over(attach));
    uint64_t next_check = 0;
    for (bool was_settled = false;;) {
        bool settled = true;
        PMS_TRY(adopt_listed(attach, &settled));
        uint64_t now = pms_now();
        if (now >= attach->deadline)
            return pms_error_new(PMS_ERROR_LIMIT, "it starts them too quickly to follow");
        if (settled && was_settled)
            return NULL;
        if (attach->sleepers_suspect && (settled || now >= next_check)) {
            PMS_TRY(check_sleepers(attach, &settled));
            next_check = pms_now() + 2 * (pms_now() - now);
        }
        if (settled) {
            PMS_TRY(wait_for_clones(attach, RESTLESS_WAIT));
            PMS_TRY(wait_for_children(attach));
        }
        was_settled = settled;
    }
}

static struct pms_error *sweep(struct attach *attach)
{
    PMS_FOR_EACH (index, &attach->listed)
        if (!attach->tasks.items[*index].has_own)
            PMS_TRY(open_events(attach, &attach->tasks.items[*index]));
    return NULL;
}

/* The newest ids reveal child processes, which are not listed, but can be torn too. */
static struct pms_error *has_started_any(struct attach *attach, pid_t after, bool *started)
{
    pid_t last = pms_last_task_id();
    /* Where the ids have just wrapped around, any of them may be new. */
    *started |= last && last < after;
    for (pid_t id = last; after && id > after && !*started; id--) {
        PMS_SCOPED(pms_arena_release) struct pms_arena arena = {0};
        static const char *const relations[] = {"Tgid:", "PPid:"};
        for (size_t i = 0; i < PMS_LENGTH(relations); i++) {
            const char *text = NULL;
            uint64_t related;
            pms_error_free(pms_task_field(&arena, id, relations[i], &text));
            if (text && pms_parse_unsigned(text, &related))
                PMS_FOR_EACH (thread, &attach->watched->threads)
                    *started |= thread->process == (pid_t)related;
        }
    }
    PMS_TRY(list_tasks(attach));
    PMS_FOR_EACH (index, &attach->listed)
        *started |= !attach->tasks.items[*index].has_own;
    return NULL;
}

static struct pms_error *try_one_sweep(struct attach *attach)
{
    const struct pms_watched *watched = attach->watched;
    attach->watched->last_task_id = pms_last_task_id();
    size_t index;
    /* An earlier pass has left threads that may have ended since. */
    PMS_FOR_EACH (thread, &watched->threads) {
        PMS_TRY(find_task(attach, thread->process, thread->id, &index));
        attach->tasks.items[index].thread = (size_t)(thread - watched->threads.items);
        PMS_TRY(pms_vector_push(&attach->listed, index));
    }
    PMS_TRY(sweep(attach));
    PMS_TRY(wait_for_clones(attach, CALM_WAIT));
    return has_started_any(attach, watched->last_task_id, &attach->watched->restless);
}

static void release_attach(struct attach *attach)
{
    PMS_FOR_EACH (task, &attach->tasks)
        pms_close(&task->anchor);
    pms_marks_release(&attach->marks);
    pms_map_release(&attach->task_of_id);
    void *const vectors[] = {&attach->tasks, &attach->listed, &attach->task_of_mark, &attach->seen};
    for (size_t i = 0; i < PMS_LENGTH(vectors); i++)
        pms_vector_release(vectors[i]);
}

struct pms_error *pms_attach(struct pms_watched *watched, const struct pms_attach_calls *calls)
{
    PMS_SCOPED(release_attach) struct attach attach = {watched, calls};
    uint64_t start = pms_now();
    watched->restless = false;
    PMS_TRY(try_one_sweep(&attach));
    if (!watched->restless)
        return NULL;
    attach.deadline = pms_now() + LONGEST_ATTACH + SWEEPS_ALLOWED * (pms_now() - start);
    PMS_OWNED(pms_error_free) struct pms_error *failure = follow_new_threads(&attach);
    if (!failure)
        return NULL;
    /* Threads that exist before any event does cannot be counted twice. */
    close_all(&attach);
    pms_marks_release(&attach.marks);
    watched->doubt = PMS_NEED(pms_arena_printf(
        &watched->arena,
        "threads that the target started while pmuscope attached may be missing: %s",
        pms_error_message(failure)));
    PMS_TRY(list_tasks(&attach));
    return sweep(&attach);
}
