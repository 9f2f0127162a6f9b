#include "cli/signals.h"

#include <errno.h>
#include <sys/signalfd.h>

struct pms_error *cli_signals_open(struct cli_signals *signals)
{
    sigset_t wanted, blocked;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGINT);
    sigaddset(&wanted, SIGTERM);
    sigaddset(&wanted, SIGCHLD);
    struct sigaction hangup;
    /* Under nohup a hang-up must go on being ignored. */
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&wanted, SIGHUP);
    /* A closed pipe becomes an error from write(), so that the workload is not abandoned. */
    blocked = wanted;
    sigaddset(&blocked, SIGPIPE);
    /* If this were ignored, the kernel would discard the workload's exit status. */
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &blocked, &signals->before);
    signals->fd = signalfd(-1, &wanted, SFD_CLOEXEC | SFD_NONBLOCK);
    signals->open = signals->fd >= 0;
    return signals->open ? NULL : pms_error_system(errno, "cannot wait for signals");
}

bool cli_signals_take(struct cli_signals *signals, pid_t child)
{
    bool stop = false;
    for (struct signalfd_siginfo info; read(signals->fd, &info, sizeof(info)) == sizeof(info);) {
        if (info.ssi_signo == SIGCHLD)
            continue;
        stop = true;
        if (child > 0 && (info.ssi_code != SI_KERNEL || info.ssi_signo != SIGINT))
            kill(child, (int)info.ssi_signo);
    }
    return stop;
}

void cli_signals_release(struct cli_signals *signals)
{
    if (signals->open)
        close(signals->fd);
    signals->open = false;
}
