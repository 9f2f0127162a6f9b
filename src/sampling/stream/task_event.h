/* What happens to a thread between its samples. */
#pragma once

#include "base/common.h"

enum pms_task_event_kind {
    PMS_TASK_STARTED,
    PMS_TASK_EXECUTED, /* its process runs a new program */
    PMS_TASK_NAMED,    /* also how a recorder introduces the threads that already ran */
    PMS_TASK_EXITED,
    PMS_TASK_SWITCHED_IN,
    PMS_TASK_SWITCHED_OUT,
};

struct pms_task_event {
    enum pms_task_event_kind kind;
    uint32_t thread, comm; /* numbered as in samples; the name is the new one */
    int32_t pid, tid;
    int32_t cpu;   /* or -1 */
    uint64_t time; /* 0 for what was so before the recording began */
    /* Who started it; for a switch, who ran before or runs next, if whole CPUs were watched. Or -1.
     */
    int32_t other_pid, other_tid;
    bool preempted; /* it left the CPU although it could have run on */
};
