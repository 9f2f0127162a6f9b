/*
 * usage: through-sudo PROGRAM ARGS...
 *
 * For scripts/run, and not installed. Starts a proxy through sudo, and then becomes the program.
 * Only the proxy passes through sudo, so there is nothing to restore for the workload.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "base/privilege.h"
#include "cli/messages.h"
#include "kernel/proxy.h"

#define SERVE "--serve"

static struct ucred peer_of(int socket)
{
    struct ucred peer = {-1, (uid_t)-1};
    getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)});
    return peer;
}

/* Debian's level 3 asks for the first, and Linux before 5.9 for the second. */
static bool keep_only_needed_capabilities(void)
{
    struct pms_capabilities sets;
    if (!pms_capabilities_get(&sets))
        return false;
    uint64_t kept =
        sets.permitted & (PMS_CAPABILITY(CAP_SYS_ADMIN) | PMS_CAPABILITY(CAP_SYS_PTRACE));
    return pms_capabilities_set((struct pms_capabilities){kept, kept});
}

/* It leaves sudo behind, which could otherwise keep the terminal to itself. */
static struct pms_error *serve(const char *name, const char *client)
{
    struct sockaddr_un address = {AF_UNIX};
    size_t length = strnlen(name, sizeof(address.sun_path) - 1);
    memcpy(address.sun_path + 1, name, length);
    PMS_CLOSED int fd = socket(AF_UNIX, SOCK_SEQPACKET, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address,
                          offsetof(struct sockaddr_un, sun_path) + 1 + length) != 0)
        return pms_error_system(errno, "cannot reach the process that ran sudo");
    if (peer_of(fd).pid != strtol(client, NULL, 10))
        return pms_error_new(PMS_ERROR_PERMISSION, "the process that ran sudo has been replaced");
    signal(SIGHUP, SIG_IGN);
    if (!keep_only_needed_capabilities() || daemon(false, false) != 0)
        return pms_error_system(errno, "cannot start the proxy");
    pms_proxy_serve(fd);
    return NULL;
}

/* sudo reads a password from the terminal, and must leave the workload's input and output alone. */
static struct pms_error *run_sudo(const char *name)
{
    char self[PATH_MAX], client[16];
    if (!realpath("/proc/self/exe", self))
        return pms_error_system(errno, "cannot find this program");
    snprintf(client, sizeof(client), "%d", getpid());
    pid_t sudo = fork();
    if (sudo < 0)
        return pms_error_system(errno, "cannot run sudo");
    if (sudo == 0) {
        close(STDIN_FILENO);
        if (open("/dev/null", O_RDONLY) >= 0 && dup2(STDERR_FILENO, STDOUT_FILENO) >= 0)
            execlp("sudo", "sudo", self, SERVE, name, client, NULL);
        _exit(cli_fail(pms_error_system(errno, "cannot run sudo")));
    }
    TEMP_FAILURE_RETRY(waitpid(sudo, NULL, 0));
    return NULL;
}

static struct pms_error *start_proxy(int *proxy)
{
    /* Bound without a name, the socket gets a free one that is no file. */
    struct sockaddr_un address = {AF_UNIX};
    PMS_CLOSED int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof(sa_family_t)) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof(address)}) != 0 ||
        listen(listener, SOMAXCONN) != 0)
        return pms_error_system(errno, "cannot make a socket");
    PMS_TRY(run_sudo(address.sun_path + 1));
    while (*proxy < 0) {
        PMS_CLOSED int fd = accept(listener, NULL, NULL);
        if (fd < 0)
            return pms_error_new(PMS_ERROR_PERMISSION, "sudo did not give the right to count");
        if (peer_of(fd).uid == 0)
            *proxy = fcntl(fd, F_DUPFD, STDERR_FILENO + 1);
    }
    return NULL;
}

static struct pms_error *become(char **command)
{
    int proxy = -1;
    PMS_TRY(start_proxy(&proxy));
    char number[16];
    snprintf(number, sizeof(number), "%d", proxy);
    if (setenv(PMS_PROXY_VARIABLE, number, true) == 0)
        execv(command[0], command);
    return pms_error_system(errno, "cannot run %s", command[0]);
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return cli_fail(pms_error_new(PMS_ERROR_INVALID, "usage: through-sudo PROGRAM ARGS..."));
    return cli_fail(argc == 4 && pms_equal(argv[1], SERVE) ? serve(argv[2], argv[3])
                                                           : become(argv + 1));
}
