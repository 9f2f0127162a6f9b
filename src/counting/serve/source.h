/*
 * One session, seen as Prometheus series. Time is cut into windows by the exporter's own clock:
 * multiplexing is estimated, and metrics are computed, for each window. A scrape only looks, so
 * scrapers cannot disturb one another.
 */
#pragma once

#include "base/intern.h"
#include "counting/serve/families.h"
#include "counting/session/session.h"

struct pms_event_series {
    const char *labels; /* NULL for a row that repeats an earlier one */
    enum pms_family family;
    double factor;  /* to the family's base unit */
    double settled; /* the sum of the finished windows */
    double shown;   /* the highest that a scrape has seen */
    double coverage;
    bool works; /* in the last finished window */
};

struct pms_series_source {
    struct pms_session *session;
    const char *cgroup;                         /* or NULL */
    PMS_VECTOR(struct pms_event_series) series; /* one for each row of the session's results */
    struct pms_intern labels;
    bool has_window;
    double unobserved; /* CPU seconds of a new cgroup before it was counted; NaN if not known */
    bool lacks_start;  /* they may still be a part worth mentioning */
    struct pms_families metrics; /* of the last finished window */
};

/* Starts counting. `cgroup` is an exact name, or NULL. On failure the source must be released. */
PMS_MUST_USE struct pms_error *pms_series_source_open(struct pms_series_source *source,
                                                      struct pms_request *request,
                                                      const struct pms_target *target,
                                                      struct pms_session_options options,
                                                      const char *cgroup);
/* For a cgroup that was made while the exporter ran: finds what it did before it was counted. */
void pms_series_source_check_start(struct pms_series_source *source);

PMS_MUST_USE struct pms_error *pms_series_source_end_window(struct pms_series_source *source);
PMS_MUST_USE struct pms_error *pms_series_source_scrape(struct pms_series_source *source,
                                                        struct pms_families *families);
void pms_series_source_release(struct pms_series_source *source);
