/* What the command needs of a session beyond the public interface. */
#pragma once

#include "counting/session/request.h"
#include "kernel/target.h"

struct pms_session_options {
    bool split_pmus;       /* a row for each PMU instance or core type */
    bool no_scale;         /* values are what the counters read, not estimates */
    bool by_pass;          /* open one pass of the plan at a time, starting with the first */
    bool with_total;       /* metrics of split counts also get rows for the scope "all" */
    bool aligns_times;     /* counts of whole CPUs are scaled to exactly the elapsed time */
    bool visits_cpus;      /* the calling thread may move to a CPU that has many counters */
    bool hide_idle;        /* threads that did not run get no row */
    bool keep_failed;      /* open the session even if none of its events can be counted */
    bool start_by_hand;    /* the target's child does not start the counters by its exec */
    bool read_by_caller;   /* the caller reads the counters itself, and times the core types too */
    bool with_descendants; /* of the target's processes, that already run */
    const char *child_label; /* for its row when counts are split by thread, or NULL */
    /* The cgroup of each event in turn, "" for none. A single name serves every event. */
    struct pms_strings event_cgroups;
};

PMS_DEFINE_OWNED(struct pms_session, pms_session_free)

PMS_MUST_USE struct pms_error *pms_session_open_with(struct pms_request *request,
                                                     const struct pms_target *target,
                                                     const struct pms_session_options *options,
                                                     struct pms_session **session);

/* Keeps what the stopped session has counted, and opens the next pass for a new child. */
PMS_MUST_USE struct pms_error *pms_session_next_pass(struct pms_session *session, pid_t child);

/* The interval so far, which goes on. */
PMS_MUST_USE struct pms_error *pms_session_peek_interval(struct pms_session *session,
                                                         const struct pms_result **result);

/* What the command took in all. Only for one that was counted from its start to its end. */
void pms_session_set_usage(struct pms_session *session, struct pms_usage usage);

/* Whether, by the last read, a watched CPU had gone offline. */
bool pms_session_lost_cpu(const struct pms_session *session);

const struct pms_watched *pms_session_watched(const struct pms_session *session);
