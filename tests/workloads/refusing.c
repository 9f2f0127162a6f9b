/*
 * usage: refusing WHAT COMMAND...      Runs it where one request is not supported:
 *   tmpfile           O_TMPFILE, as on NFS
 *   shared-buffers    sending an event's records to another event's buffer
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int tmpfile = argc > 1 && strcmp(argv[1], "tmpfile") == 0;
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, tmpfile ? SYS_openat : SYS_ioctl, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, tmpfile ? offsetof(struct seccomp_data, args[2])
                                                   : offsetof(struct seccomp_data, args[1])),
        BPF_JUMP(BPF_JMP | (tmpfile ? BPF_JSET : BPF_JEQ) | BPF_K,
                 tmpfile ? O_TMPFILE & ~O_DIRECTORY : PERF_EVENT_IOC_SET_OUTPUT, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EOPNOTSUPP),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof(filter) / sizeof(*filter), filter};
    if (argc > 2 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0)
        execv(argv[2], argv + 2);
    return 2;
}
