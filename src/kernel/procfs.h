/* What /proc says of tasks and CPUs. */
#pragma once

#include <sys/types.h>

#include "base/cpuset.h"

struct pms_cpu_time {
    double user, system; /* seconds */
};

struct pms_task_status {
    char name[64];
    bool ended;
    struct pms_cpu_time time;
};

/* Of one thread, or with `thread` 0 of the whole process. False, with errno, if unreadable. */
bool pms_task_status(pid_t process, pid_t thread, struct pms_task_status *status);

PMS_MUST_USE struct pms_error *pms_cpus_time(struct pms_cpuset cpus, struct pms_cpu_time *time);

/* The value of a line such as "Tgid:" in /proc/TASK/status; NULL without one. 0 is this task. */
PMS_MUST_USE struct pms_error *pms_task_field(struct pms_arena *arena, pid_t task, const char *key,
                                              const char **value);
