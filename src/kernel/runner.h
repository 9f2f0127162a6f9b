/*
 * Runs the commands of a measurement, one at a time, and decides when measuring is over.
 *
 * SIGINT reaches the command, which is measured through its own shutdown; a second one ends the
 * measuring at once. SIGTERM and SIGHUP end the command and what it leaves behind. Either way the
 * runner waits for the command, and no further one should be started.
 */
#pragma once

#include "kernel/procfs.h"
#include "kernel/workload.h"

#define PMS_NEVER UINT64_MAX

/* The caller fills the first four fields. A zeroed one can be released. */
struct pms_runner {
    int signal_fd; /* a non-blocking signalfd for SIGCHLD and the signals that ask to stop */
    struct pms_inheritance inheritance;
    PMS_PRINTF(1, 2) void (*tell)(const char *format, ...);
    const char *activity; /* such as "counting", to explain a wait after Ctrl-C; or NULL */

    struct pms_workload workload;
    bool over;       /* measuring should stop: the command has ended, or the user will not wait */
    int stop_signal; /* the first that asked to stop, or 0 */
    int status;      /* the first exit status that was not 0 */

    bool told_to_end, time_was_up, deaf;
    uint64_t remind_at, give_up_at; /* 0 for no such moment */
    struct pms_processes descendants;
};

/* Finishes the last command, and forks the next, which is held so that events can be opened. */
PMS_MUST_USE struct pms_error *pms_runner_prepare(struct pms_runner *runner,
                                                  struct pms_workload_options options);

/* Lets the prepared command run, if there is one. */
PMS_MUST_USE struct pms_error *pms_runner_start(struct pms_runner *runner);

/* Acts on signals, on the command's end and on the time, without waiting. Returns `over`. */
bool pms_runner_attend(struct pms_runner *runner);

/* Sleeps until there is news or it is `deadline`, and attends. True if `fd`, or -1, has input. */
bool pms_runner_wait(struct pms_runner *runner, int fd, uint64_t deadline);

/* Tells a command that has outlasted the measuring to end. That is then no failure of its. */
void pms_runner_dismiss(struct pms_runner *runner);

/* Dismisses the command, and waits for it. */
void pms_runner_finish(struct pms_runner *runner);

/* For a caller that leaves commands unrun because of `stop_signal`: that is no success. */
void pms_runner_cut_short(struct pms_runner *runner);

void pms_runner_release(struct pms_runner *runner);
