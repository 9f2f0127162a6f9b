/* What `serve` counts: one target, or the cgroups that match a list as they come and go. */
#pragma once

#include "counting/serve/source.h"

/* Set the first three; the target's strings must outlive the exporter. */
struct pms_exporter {
    struct pms_request *request;
    struct pms_target target;
    struct pms_session_options options;

    PMS_VECTOR(struct pms_series_source) sources;
    size_t failed_cgroups;
    bool started; /* cgroups that are found from now on are new */
    struct pms_families families;
};

PMS_MUST_USE struct pms_error *pms_exporter_start(struct pms_exporter *exporter);

/* Opens counters once and closes them, and appends a line on how each event and metric fared. Fails
 * if none of the events can be counted. */
PMS_MUST_USE struct pms_error *pms_exporter_rehearse(const struct pms_exporter *exporter,
                                                     struct pms_text *outcome);

/* Starts counting what matches in a cgroup that has just been made. */
PMS_MUST_USE struct pms_error *pms_exporter_greet_cgroup(struct pms_exporter *exporter,
                                                         const char *name);

/* Searches all cgroups: starts counting new ones, and drops those that are gone. */
PMS_MUST_USE struct pms_error *pms_exporter_follow_cgroups(struct pms_exporter *exporter);

bool pms_exporter_lost_cpu(const struct pms_exporter *exporter);

/* Fails once the watched tasks have ended: frozen counters would pass for idle ones. */
PMS_MUST_USE struct pms_error *pms_exporter_check_target(const struct pms_exporter *exporter);

PMS_MUST_USE struct pms_error *pms_exporter_end_window(struct pms_exporter *exporter);

/* Appends the exposition, in Prometheus's text format. */
PMS_MUST_USE struct pms_error *pms_exporter_scrape(struct pms_exporter *exporter,
                                                   struct pms_text *out);

/* Leaves the first three fields. */
void pms_exporter_release(struct pms_exporter *exporter);
