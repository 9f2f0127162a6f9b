/* Follows each thread on and off the CPUs, and cuts its life into pieces for the ledger. */
#pragma once

#include "sampling/stream/early_life.h"
#include "sampling/stream/name_kinds.h"
#include "sampling/stream/task_event.h"

/* Stacks of one frame, for time that has no real one. */
struct pms_stand_ins {
    uint32_t unborn, lost, kernel, none;
};

/* Start with the first nine members. */
struct pms_timesheet {
    struct pms_stand_ins stand_ins;
    bool only_running;  /* the waits come from elsewhere */
    bool some_switches; /* those of one cgroup, while births and ends come from the whole machine */
    bool is_blind;      /* the clock takes no samples in the kernel */
    uint64_t period;    /* of the clock; 0 where the samples are of cycles */
    bool is_inherited;  /* the events pass to new threads */
    bool is_per_cpu;    /* the clock runs on from thread to thread, and so is fair to brief ones */
    struct pms_early_clock early_clock;
    struct pms_name_kinds kinds;
    struct pms_ledger ledger;
    struct pms_early_stacks early_stacks;
    PMS_VECTOR(struct pms_thread_time) threads;
    struct pms_map seen_states; /* by thread and stack, as last seen from outside */
    uint64_t begin, now;
    uint32_t running; /* threads on a CPU */
    double elapsed;   /* the time so far, each moment divided by the threads that ran in it */
    uint64_t lost;    /* nanoseconds that lost records leave unexplained */
    uint64_t ran, ran_unseen; /* by the threads that have ended; and what no sample stands for */
};

/* Call it with the time of each record, before the functions below. */
void pms_timesheet_advance(struct pms_timesheet *sheet, uint64_t time);

PMS_MUST_USE struct pms_error *pms_timesheet_event(struct pms_timesheet *sheet,
                                                   const struct pms_task_event *event);

struct pms_running_share {
    uint64_t wall, elapsed;
};

/* The running time that a sample stands for, which is the thread's since its last one. */
PMS_MUST_USE struct pms_error *pms_timesheet_sample(struct pms_timesheet *sheet,
                                                    const struct pms_sample *sample, uint32_t stack,
                                                    struct pms_running_share *share);

PMS_MUST_USE struct pms_error *pms_timesheet_early_sample(struct pms_timesheet *sheet,
                                                          const struct pms_sample *sample,
                                                          uint32_t stack);

/* The thread is about to leave its CPU. `user_stack` is its place if it is only preempted. */
PMS_MUST_USE struct pms_error *pms_timesheet_leaving(struct pms_timesheet *sheet,
                                                     const struct pms_sample *sample,
                                                     struct pms_wait_place place,
                                                     uint32_t user_stack);

/* The thread was seen waiting, from outside. */
PMS_MUST_USE struct pms_error *pms_timesheet_look(struct pms_timesheet *sheet,
                                                  const struct pms_sample *sample,
                                                  struct pms_wait_place place);

/* From outside, the thread was seen not to be blocked. */
void pms_timesheet_awake(struct pms_timesheet *sheet, uint32_t number);

/* `waker` is NULL for an interrupt. With `each`, no wake-up was passed over. */
void pms_timesheet_wake(struct pms_timesheet *sheet, uint32_t number, const struct pms_waker *waker,
                        bool each);

/* Ends the time of every thread. */
PMS_MUST_USE struct pms_error *pms_timesheet_finish(struct pms_timesheet *sheet);

void pms_timesheet_release(struct pms_timesheet *sheet);
