/* Sends results to the chosen output: rows, the top-down tree, and the page. */
#pragma once

#include "cli/stat/settings.h"
#include "counting/topdown/timeline.h"

/* A zeroed one can be released. */
struct stat_display {
    struct stat_settings *settings;
    const struct pms_request *request;
    struct pms_topdown *topdown;
    struct pms_timeline *timeline;
    struct pms_text title, target;
    struct pms_sink sink, page;
    bool is_open;
};

/* Adds the top-down metrics to the request, if they are wanted. */
PMS_MUST_USE struct pms_error *stat_display_prepare(struct stat_display *display,
                                                    struct stat_settings *settings,
                                                    struct pms_request *request);

PMS_MUST_USE struct pms_error *stat_open_output(const struct stat_settings *settings,
                                                struct pms_sink *sink);

/* Opens the output files, the first time. */
PMS_MUST_USE struct pms_error *stat_display_open(struct stat_display *display);

PMS_MUST_USE struct pms_error *stat_display_interval(struct stat_display *display,
                                                     const struct pms_result *interval);

/* Ends the output. */
PMS_MUST_USE struct pms_error *stat_display_total(struct stat_display *display,
                                                  const struct pms_result *total);

void stat_display_release(struct stat_display *display);
