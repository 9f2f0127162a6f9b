#include "counting/plan/capacity.h"

#include <errno.h>

#include "kernel/syscall.h"

enum { MOST_COUNTERS = 32 };

uint64_t pms_capacity_of_host(const struct pms_pmu *pmu, uint64_t config)
{
    union pms_attr attr;
    pms_attr_init(&attr, &(struct pms_encoding){
                             .type = pmu->type,
                             .config = {config},
                             .modifiers = {.exclude_kernel = true, .exclude_hv = true},
                         });
    int fds[MOST_COUNTERS], count = 0, fd;
    do {
        /* Arm's drivers count a disabled leader only if it waits for an exec. */
        attr.fields.disabled = attr.fields.enable_on_exec = !count;
        fd = pms_perf_open(&attr, (struct pms_open_site){0, -1, -1}, count ? fds[0] : -1);
        if (fd >= 0)
            fds[count++] = fd;
    } while (fd >= 0 && count < MOST_COUNTERS);
    uint64_t counters = fd == -EINVAL ? (UINT64_C(1) << count) - 1 : 0;
    while (count)
        close(fds[--count]);
    return counters;
}
