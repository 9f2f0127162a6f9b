/* A command that is forked first and held before its exec, so that events can be opened on it. */
#pragma once

#include <signal.h>
#include <sys/resource.h>

#include "base/error.h"
#include "kernel/usage.h"

/* The exit status that stands for a signal, less the signal's number. */
#define PMS_SIGNAL_STATUS 128

/* How the process was before it set itself up to measure, and so how a command must find itself. */
struct pms_inheritance {
    sigset_t blocked;
    bool ignores_children, ignores_interrupts;
    struct rlimit file_limit;
};

struct pms_workload_options {
    char *const *argv;
    int stdin_fd, stdout_fd, stderr_fd;        /* 0 keeps the caller's */
    char *variable;                            /* NAME=VALUE to add to its environment, or NULL */
    const struct pms_inheritance *inheritance; /* NULL if the caller has changed nothing */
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

/* One that never started is dismissed; one that still runs is waited for. */
void pms_workload_release(struct pms_workload *workload);
