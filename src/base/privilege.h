/* What was lent to this process for counting is not lent to the programs that it starts. */
#pragma once

#include <linux/capability.h>
#include <sys/prctl.h>

/* Call before exec. File capabilities end there by themselves; this process keeps its own. */
static inline void pms_withhold_capabilities(void)
{
    prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_LOWER, CAP_PERFMON, 0, 0);
    prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_LOWER, CAP_SYS_ADMIN, 0, 0);
}
