/* One run: starts the counters and the command, prints intervals, and waits for the end. */
#pragma once

#include "cli/signals.h"
#include "cli/stat/control.h"
#include "cli/stat/settings.h"
#include "kernel/workload.h"

/* A zeroed one can be released. The caller supplies `session` and `workload` for each run. */
struct stat_watch {
    const struct stat_settings *settings;
    struct cli_display *display;
    struct cli_signals signals;
    struct stat_control control;
    struct pms_session *session;
    struct pms_workload workload;
    bool interrupted; /* the user asked to stop */
    bool terminated;  /* we ended the command, as its time was up */
};

PMS_MUST_USE struct pms_error *stat_watch_prepare(struct stat_watch *watch,
                                                  const struct stat_settings *settings,
                                                  struct cli_display *display);

/* Returns with the counters stopped. The command may have been told to end, and still be at it. */
PMS_MUST_USE struct pms_error *stat_watch_run(struct stat_watch *watch);

/* Waits for such a command, and passes signals on to it. */
void stat_watch_finish(struct stat_watch *watch);

/* The command's exit status. Ending as it was told to is no failure. */
int stat_watch_status(const struct stat_watch *watch);

void stat_watch_release(struct stat_watch *watch);
