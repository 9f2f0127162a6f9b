/*
 * usage: as_user [--perfmon] COMMAND [ARGUMENT...]
 * Runs a command as an ordinary user, who may be given CAP_PERFMON.
 */
#include <linux/capability.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { USER = 1000 };

static bool become_user(void)
{
    return prctl(PR_SET_KEEPCAPS, 1L) == 0 && setgid(USER) == 0 && setuid(USER) == 0;
}

/* Only an ambient capability outlives exec. */
static bool keep_perfmon(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    sets[CAP_TO_INDEX(CAP_PERFMON)].permitted = CAP_TO_MASK(CAP_PERFMON);
    sets[CAP_TO_INDEX(CAP_PERFMON)].inheritable = CAP_TO_MASK(CAP_PERFMON);
    return syscall(SYS_capset, &header, sets) == 0 &&
           prctl(PR_CAP_AMBIENT, (long)PR_CAP_AMBIENT_RAISE, (long)CAP_PERFMON, 0L, 0L) == 0;
}

int main(int argc, char **argv)
{
    bool perfmon = argc > 1 && strcmp(argv[1], "--perfmon") == 0;
    char **command = argv + 1 + perfmon;
    if (*command && become_user() && (!perfmon || keep_perfmon()))
        execvp(*command, command);
    perror("as_user");
    return 127;
}
