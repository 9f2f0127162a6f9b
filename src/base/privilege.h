/* What was lent to this process for counting is not lent to the programs that it starts. */
#pragma once

#include <linux/capability.h>

#include "base/common.h"

#define PMS_CAPABILITY(number) (UINT64_C(1) << (number))

/* Of the calling thread. */
struct pms_capabilities {
    uint64_t effective, permitted, inheritable;
};

/* Both return false, with errno set, on failure. */
bool pms_capabilities_get(struct pms_capabilities *sets);
bool pms_capabilities_set(struct pms_capabilities sets);

/* Holds the number of a socket, at whose other end a privileged process opens events for us. */
#define PMS_PROXY_VARIABLE "PMUSCOPE_PROXY"

/* That socket, or -1. */
int pms_proxy_socket(void);

/* Call between fork and exec. File capabilities end there by themselves. */
void pms_withhold_privilege(void);
