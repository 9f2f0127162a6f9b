#include "cli/signals.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>

#include "base/privilege.h"
#include "cli/messages.h"

static bool is_ignored(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

/* A closed pipe or too large a file then fails the write, and the command is not abandoned. */
static void add_write_failures(sigset_t *set)
{
    sigaddset(set, SIGPIPE);
    sigaddset(set, SIGXFSZ);
}

struct rlimit cli_raise_file_limit(void)
{
    struct rlimit usual = {0};
    if (getrlimit(RLIMIT_NOFILE, &usual) == 0 && usual.rlim_cur < usual.rlim_max)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){usual.rlim_max, usual.rlim_max});
    return usual;
}

struct pms_error *cli_runner_open(struct pms_runner *runner, const char *activity)
{
    sigset_t caught;
    sigemptyset(&caught);
    sigaddset(&caught, SIGINT);
    sigaddset(&caught, SIGTERM);
    sigaddset(&caught, SIGCHLD);
    /* Under nohup a hang-up must go on being ignored. */
    if (!is_ignored(SIGHUP))
        sigaddset(&caught, SIGHUP);
    int fd = signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
    if (fd < 0)
        return pms_error_system(errno, "cannot wait for signals");
    *runner = (struct pms_runner){fd, .tell = cli_note, .activity = activity};
    struct pms_inheritance *inheritance = &runner->inheritance;
    inheritance->ignores_interrupts = is_ignored(SIGINT);
    /* While this is ignored, the kernel discards the command's exit status. */
    inheritance->ignores_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
    inheritance->file_limit = cli_raise_file_limit();
    /* Otherwise the command could take the socket from us, as a debugger can. */
    if (pms_proxy_socket() >= 0)
        prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
    add_write_failures(&caught);
    sigprocmask(SIG_BLOCK, &caught, &inheritance->blocked);
    return NULL;
}

int cli_runner_status(struct pms_runner *runner, int failure)
{
    pms_runner_finish(runner);
    const struct pms_workload *workload = &runner->workload;
    if (workload->signal && workload->signal != SIGINT && !runner->told_to_end)
        cli_note("%s: %s", workload->name, strsignal(workload->signal));
    return runner->status ? runner->status : failure;
}

void cli_runner_release(struct pms_runner *runner)
{
    if (!runner->tell)
        return;
    pms_runner_release(runner);
    /* What is pending has been dealt with, or comes too late to matter. */
    sigset_t pending;
    sigemptyset(&pending);
    add_write_failures(&pending);
    while (sigtimedwait(&pending, NULL, &(struct timespec){0}) > 0)
        continue;
    pms_runner_attend(runner);
    close(runner->signal_fd);
    sigprocmask(SIG_SETMASK, &runner->inheritance.blocked, NULL);
    runner->tell = NULL;
}
