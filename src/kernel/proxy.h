/*
 * Opens events on behalf of a process that the kernel refuses. That process, and so its workload,
 * needs no privilege at all. It finds the proxy's socket through PMS_PROXY_VARIABLE.
 */
#pragma once

#include "kernel/syscall.h"

/* As pms_perf_open(). Returns `refusal` if there is no proxy, or it has gone. */
int pms_proxy_open(const union pms_attr *attr, struct pms_open_site site, int leader, int refusal);

/* Answers requests until the other end is closed. */
void pms_proxy_serve(int socket);
