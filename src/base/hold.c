#include "base/hold.h"

#include "base/common.h"

struct pms_hold pms_hold_signals(void)
{
    static const int deadly[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE,
                                 SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ};
    struct pms_hold hold = {0};
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    for (size_t i = 0; i < PMS_LENGTH(deadly); i++) {
        struct sigaction action;
        if (!sigismember(&blocked, deadly[i]) && sigaction(deadly[i], NULL, &action) == 0 &&
            action.sa_handler == SIG_DFL)
            sigaddset(&hold.signals, deadly[i]);
    }
    pthread_sigmask(SIG_BLOCK, &hold.signals, NULL);
    return hold;
}

void pms_hold_release(struct pms_hold *hold)
{
    pthread_sigmask(SIG_UNBLOCK, &hold->signals, NULL);
    *hold = (struct pms_hold){0};
}
