/* The signals that end a measurement, and the ends of children, as a descriptor to poll. */
#pragma once

#include <signal.h>

#include "base/error.h"

/* A zeroed one can be released. */
struct cli_signals {
    bool open;
    int fd;
    sigset_t before; /* the mask that a workload should get */
};

PMS_MUST_USE struct pms_error *cli_signals_open(struct cli_signals *signals);

/*
 * Takes the pending signals, and returns whether one asks to stop. Such a signal is passed on to
 * `child`, if that is above 0, unless the terminal has sent it there already.
 */
bool cli_signals_take(struct cli_signals *signals, pid_t child);

void cli_signals_release(struct cli_signals *signals);
