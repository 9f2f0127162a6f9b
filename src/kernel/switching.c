/*
 * The kernel reads an event's state, makes the new task's copy, and only then lists the copy among
 * those that a switch reaches. Making it can sleep for long, on a lock of tracepoints or
 * breakpoints. Opening an event on the parent waits for that to end.
 */
#include "kernel/switching.h"

#include "kernel/marks.h"

/* A latecomer can start another just as it is reached, though each round makes that less likely. */
enum { MOST_ROUNDS = 4 };

static void wait_for_copies(pid_t process, pid_t thread)
{
    struct pms_task_status status;
    if (!pms_task_status(process, thread, &status) || !status.busy)
        return;
    int anchor = pms_anchor_open(thread);
    pms_close(&anchor);
}

/* The sum of the tasks' ids tells whether they are the same as in the last round. */
static struct pms_error *wait_for_family(const struct pms_watched *watched, uint64_t *id_sum)
{
    PMS_SCOPED(pms_vector_release) struct pms_processes family = {0};
    PMS_SCOPED(pms_vector_release) struct pms_task_ids threads = {0};
    PMS_FOR_EACH (process, &watched->processes) {
        PMS_TRY(pms_vector_push(&family, (struct pms_process_place){*process}));
        if ((watched->restless || pms_last_task_id() != watched->last_task_id) &&
            !pms_watched_is_descendant(watched, *process))
            PMS_TRY(pms_process_descendants(*process, &family));
    }
    *id_sum = 0;
    PMS_FOR_EACH (thread, &watched->lone_threads) {
        wait_for_copies(*thread, *thread);
        *id_sum += (uint64_t)*thread;
    }
    PMS_FOR_EACH (process, &family) {
        threads.count = 0;
        PMS_TRY(pms_process_threads(process->id, &threads));
        PMS_FOR_EACH (thread, &threads) {
            wait_for_copies(process->id, *thread);
            *id_sum += (uint64_t)*thread;
        }
    }
    return NULL;
}

struct pms_error *pms_switch_latecomers(const struct pms_watched *watched, pms_switch_call *again,
                                        void *caller)
{
    if (!watched->needs_attach)
        return NULL;
    uint64_t before = 0, now;
    PMS_FOR_EACH (thread, &watched->threads)
        before += (uint64_t)thread->id;
    for (int round = 0; round < MOST_ROUNDS; round++, before = now) {
        PMS_TRY(wait_for_family(watched, &now));
        PMS_TRY(again(caller));
        if (now == before)
            break;
    }
    return NULL;
}
