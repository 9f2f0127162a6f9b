/* The runs of one measurement: each repeat, and within it each pass of the plan. */
#pragma once

#include "counting/result/repeat.h"
#include "counting/session/session.h"
#include "kernel/runner.h"

/* The caller fills all but the last three fields. A zeroed one can be released. */
struct pms_campaign {
    struct pms_request *request;
    struct pms_target target;
    struct pms_session_options options; /* `by_pass` runs the command once for each pass */
    struct pms_runner *runner;
    char *const *command; /* NULL without one */
    uint64_t repeats;
    /* Starts the session and the runner, and stops the session when the run is over. */
    struct pms_error *(*count)(void *caller, struct pms_session *session);
    void *caller;

    bool unfinished; /* a signal has left repeats or passes unrun */
    struct pms_session *session;
    struct pms_repeat repeat;
};

/* The result lives as long as the campaign. After a signal it is that of the repeats so far. */
PMS_MUST_USE struct pms_error *pms_campaign_count(struct pms_campaign *campaign,
                                                  const struct pms_result **result);

void pms_campaign_release(struct pms_campaign *campaign);
