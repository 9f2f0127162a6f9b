/* What each event of a recording has to say about wall time. */
#pragma once

#include "sampling/perfdata/header.h"
#include "sampling/stream/decode.h"

enum pms_event_role {
    PMS_ROLE_NONE,
    PMS_ROLE_TIMED,  /* its samples stand for the running time */
    PMS_ROLE_EARLY,  /* a faster clock that runs in spells, for the stacks of brief threads */
    PMS_ROLE_SWITCH, /* a stack as a thread leaves its CPU */
    PMS_ROLE_WAKE,
    PMS_ROLE_LOOK,
    PMS_ROLE_PERF_WAIT, /* of `perf record --off-cpu`: the period is a wait's length */
};

enum pms_event_role pms_event_role(const struct pms_perfdata_header *header, size_t index);

/* Whether `record --off-cpu` added the event, whose samples mean little by themselves. */
bool pms_event_serves_waits(const struct pms_recorded_event *event);

bool pms_event_is_perf_wait(const struct pms_recorded_event *event);

/* Since 6.16, perf packs a wait's thread, length and stack into the raw field. */
bool pms_event_packs_waits(const struct pms_recorded_event *event);
/* False if the field is too short. */
bool pms_packed_wait_decode(struct pms_sample *sample, struct pms_sample_extras *extras);

/* Where sched_waking's fields name the thread that is woken; 0 if the recording does not say. */
size_t pms_woken_thread_offset(const struct pms_perfdata_header *header);
