/* Runs a command without its output. Prints its status, wall and CPU seconds, and peak KiB. */
#include <fcntl.h>
#include <stdio.h>

#include "kernel/workload.h"

int main(int argc, char **argv)
{
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    struct pms_workload_options options = {argv + 1, .stdout_fd = nowhere, .stderr_fd = nowhere};
    struct pms_workload workload = {0};
    if (argc < 2 || pms_workload_fork(&workload, &options) || pms_workload_start(&workload))
        return 1;
    pms_workload_wait(&workload, true);
    struct pms_usage used = workload.usage;
    printf("%d %.9f %.9f %.0f\n", workload.status, used.elapsed, used.user + used.system,
           used.peak_memory / 1024);
    return 0;
}
