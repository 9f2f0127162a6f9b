/* What this process is allowed to count, as far as can be told without opening the event. */
#pragma once

#include "hardware/machine/machine.h"

struct pms_permissions {
    int paranoid;        /* kernel.perf_event_paranoid; 2, the default, if it cannot be read */
    bool has_perfmon;    /* CAP_PERFMON or CAP_SYS_ADMIN */
    bool has_admin;      /* CAP_SYS_ADMIN */
    bool user_namespace; /* where capabilities do not reach perf */
    bool filtered;       /* seccomp stops the system call */
    bool missing;        /* the kernel has no such call */
    bool refuses_all;    /* even this process's own user space */
    bool watchdog;       /* the NMI watchdog holds a counter */
};

PMS_MUST_USE struct pms_error *pms_permissions_probe(struct pms_machine *machine,
                                                     struct pms_permissions *access);

/* False where it cannot be told. */
bool pms_in_virtual_machine(void);
