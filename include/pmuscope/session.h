/* Counting processes, CPUs and cgroups: say what in a request, and where in a session. */
#ifndef PMUSCOPE_SESSION_H
#define PMUSCOPE_SESSION_H

#include <sys/types.h>

#include <pmuscope/context.h>
#include <pmuscope/result.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pms_request;

PMS_API struct pms_error *pms_request_new(struct pms_context *context,
                                          struct pms_request **request);

/* Events in perf's syntax: "cycles,{instructions,branches}:u". */
PMS_API struct pms_error *pms_request_add_events(struct pms_request *request, const char *events);

/* Names of metrics and groups of metrics, separated by commas. */
PMS_API struct pms_error *pms_request_add_metrics(struct pms_request *request, const char *names);

/* Defines and requests a metric: "NAME=EXPRESSION". */
PMS_API struct pms_error *pms_request_define_metric(struct pms_request *request,
                                                    const char *definition);

/* Accepts NULL. Free its sessions first. */
PMS_API void pms_request_free(struct pms_request *request);

/*
 * What to watch. Set `size` to sizeof(struct pms_target). With the rest zero, it is the calling
 * thread and what that starts. Lists are separated by commas.
 */
struct pms_target {
    size_t size;
    const char *processes; /* ids; every thread of each */
    const char *threads;   /* ids */
    const char *cpus;      /* "0-3,8": everything on these CPUs */
    const char *cgroups;   /* names or regular expressions below the cgroup root, each apart */
    pid_t child;           /* a process that waits to exec; counting starts when it does */
    bool all_cpus;
    bool no_inherit; /* leave out the tasks that the watched ones start */
    enum pms_scope_kind scope;
    unsigned cache_level; /* for PMS_SCOPE_CACHE; 0 is the last level */
};

struct pms_session;

/*
 * Opens the counters, stopped. An event that cannot be counted gets a row that says why; it is an
 * error if none can be. The request cannot change afterwards, but can serve more sessions.
 */
PMS_API struct pms_error *pms_session_open(struct pms_request *request,
                                           const struct pms_target *target,
                                           struct pms_session **session);

PMS_API struct pms_error *pms_session_start(struct pms_session *session);
PMS_API struct pms_error *pms_session_stop(struct pms_session *session);

/* Everything counted so far. The result lives until the session's next read. */
PMS_API struct pms_error *pms_session_read(struct pms_session *session,
                                           const struct pms_result **result);

/* The same, for what was counted since the last call of this function. */
PMS_API struct pms_error *pms_session_read_interval(struct pms_session *session,
                                                    const struct pms_result **result);

/* Accepts NULL. */
PMS_API void pms_session_free(struct pms_session *session);

#ifdef __cplusplus
}
#endif

#endif
