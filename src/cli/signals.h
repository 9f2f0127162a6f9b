/* Sets up the whole process for measuring, which the library may not do, and gives a runner. */
#pragma once

#include "kernel/runner.h"

/* Takes over the signals that end a measurement, and raises the limit on descriptors. */
PMS_MUST_USE struct pms_error *cli_runner_open(struct pms_runner *runner, const char *activity);

/* Waits for the command, says so if it crashed, and returns its status, or else `failure`. */
int cli_runner_status(struct pms_runner *runner, int failure);

/* Waits for the command, and gives the signals back. Accepts a zeroed runner. */
void cli_runner_release(struct pms_runner *runner);

/* Raises the soft limit on descriptors to the hard one, and returns what it was. */
struct rlimit cli_raise_file_limit(void);
