/* A command that is forked first and held before its exec, so that events can be opened on it. */
#pragma once

#include <signal.h>
#include <sys/resource.h>

#include "base/error.h"
#include "kernel/usage.h"

struct pms_workload_options {
    char *const *argv;
    const sigset_t *signal_mask;     /* for the child; NULL keeps the caller's */
    const struct rlimit *file_limit; /* for the child, if the caller may have raised its own */
    int stdout_fd, stderr_fd;        /* 0 keeps the caller's */
};

/* A zeroed one can be released. */
struct pms_workload {
    pid_t pid;
    const char *name;
    int gate;
    bool started, ended;
    int status; /* once ended: its exit status, 128+N for signal N, 127 or 126 if it did not start
                 */
    int signal; /* that ended it, or 0 */
    uint64_t start_time;
    struct pms_usage usage;
};

PMS_MUST_USE struct pms_error *pms_workload_fork(struct pms_workload *workload,
                                                 const struct pms_workload_options *options);

/* Fails for a command that would lose its counters at its exec, and so read 0. */
PMS_MUST_USE struct pms_error *pms_command_check_countable(const char *command);

/* Lets it exec. If that fails, the workload has ended and has its status. */
PMS_MUST_USE struct pms_error *pms_workload_start(struct pms_workload *workload);

/* Collects it if it has ended; with `block`, waits for that. Returns `ended`. */
bool pms_workload_wait(struct pms_workload *workload, bool block);

/* A workload that never started is dismissed; one that still runs is terminated. */
void pms_workload_release(struct pms_workload *workload);
