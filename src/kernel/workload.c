#include "kernel/workload.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/privilege.h"

enum { NOT_FOUND_STATUS = 127, NOT_RUNNABLE_STATUS = 126 };

/* The gate carries one byte to the child, and an errno back if exec fails. */
__attribute__((noreturn)) static void run_child(int gate,
                                                const struct pms_workload_options *options)
{
    const struct pms_inheritance *inheritance = options->inheritance;
    if (options->stdin_fd)
        dup2(options->stdin_fd, STDIN_FILENO);
    if (options->stdout_fd)
        dup2(options->stdout_fd, STDOUT_FILENO);
    if (options->stderr_fd)
        dup2(options->stderr_fd, STDERR_FILENO);
    if (inheritance)
        setrlimit(RLIMIT_NOFILE, &inheritance->file_limit);
    if (inheritance && inheritance->ignores_children)
        signal(SIGCHLD, SIG_IGN);
    pms_withhold_privilege();
    char go;
    if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) != 1)
        _exit(EXIT_FAILURE);
    if (inheritance)
        sigprocmask(SIG_SETMASK, &inheritance->blocked, NULL);
    if (!options->variable || putenv(options->variable) == 0)
        execvp(options->argv[0], options->argv);
    int number = errno;
    send(gate, &number, sizeof(number), MSG_NOSIGNAL);
    _exit(number == ENOENT || number == ENOTDIR ? NOT_FOUND_STATUS : NOT_RUNNABLE_STATUS);
}

struct pms_error *pms_workload_fork(struct pms_workload *workload,
                                    const struct pms_workload_options *options)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return pms_error_system(errno, "cannot start %s", options->argv[0]);
    pid_t pid = fork();
    int number = errno;
    if (pid == 0) {
        close(ends[0]);
        run_child(ends[1], options);
    }
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return pms_error_system(number, "cannot start %s", options->argv[0]);
    }
    *workload = (struct pms_workload){.pid = pid, .name = options->argv[0], .gate = ends[0]};
    return NULL;
}

struct pms_error *pms_workload_start(struct pms_workload *workload)
{
    int number = 0;
    workload->started = true;
    workload->start_time = pms_now();
    if (send(workload->gate, "", 1, MSG_NOSIGNAL) != 1)
        number = errno;
    else if (TEMP_FAILURE_RETRY(recv(workload->gate, &number, sizeof(number), MSG_WAITALL)) <= 0)
        number = 0;
    pms_close(&workload->gate);
    if (!number)
        return NULL;
    pms_workload_wait(workload, true);
    return pms_error_system(number, "cannot run %s", workload->name);
}

static double seconds(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

bool pms_workload_wait(struct pms_workload *workload, bool block)
{
    if (workload->ended)
        return true;
    int status = W_EXITCODE(EXIT_FAILURE, 0);
    struct rusage used = {0};
    if (TEMP_FAILURE_RETRY(wait4(workload->pid, &status, block ? 0 : WNOHANG, &used)) == 0)
        return false;
    workload->ended = true;
    workload->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    workload->status =
        workload->signal ? PMS_SIGNAL_STATUS + workload->signal : WEXITSTATUS(status);
    workload->usage = (struct pms_usage){
        .elapsed = (double)(pms_now() - workload->start_time) / PMS_SECOND,
        .user = seconds(used.ru_utime),
        .system = seconds(used.ru_stime),
        .peak_memory = (double)used.ru_maxrss * 1024,
        .exit_status = workload->status,
    };
    return true;
}

void pms_workload_release(struct pms_workload *workload)
{
    if (workload->pid > 0) {
        pms_close(&workload->gate);
        if (!workload->started)
            kill(workload->pid, SIGKILL);
        pms_workload_wait(workload, true);
    }
    *workload = (struct pms_workload){0};
}
