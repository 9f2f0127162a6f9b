/*
 * What `record --off-cpu` adds to a recording besides the kernel's records: samples of an event of
 * its own, each a look at a waiting thread from outside. Other readers see a dummy event.
 */
#pragma once

#include <stdint.h>

#define PMS_LOOK_EVENT "off-cpu-look"
/* In the name of each event that only serves to explain the waits. */
#define PMS_WAIT_EVENT_MARK "off-cpu"

enum pms_look_kind {
    PMS_LOOK_BEGIN, /* of no thread: times are kept from here on */
    PMS_LOOK_END,
    PMS_LOOK_THREAD,
    PMS_LOOK_POLLS_FILES,  /* a thread that polls, but no socket */
    PMS_LOOK_POLLS_TIMERS, /* one that polls nothing, or only timers and signals */
    PMS_LOOK_AWAKE,        /* one that runs, or could */
    PMS_LOOK_SPELL_BEGIN,  /* of no thread: the early clock runs from here on */
    PMS_LOOK_SPELL_END,
};

/* The sample's raw field. Its size keeps the fields after it aligned. */
struct pms_look {
    uint32_t kind;
    char function[56]; /* of the kernel, in which the thread waits; or empty */
};
