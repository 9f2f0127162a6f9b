#include "cli/stat/control.h"

#include <errno.h>
#include <limits.h>

#include "base/file.h"
#include "base/parse.h"
#include "cli/messages.h"

static struct pms_error *open_end(const char *kind, const char *name, int *fd)
{
    uint64_t number;
    if (pms_equal(kind, "fifo"))
        /* Holding both ends keeps the FIFO open between writers. */
        *fd = open(name, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    else if (pms_equal(kind, "fd") && pms_parse_unsigned(name, &number) && number <= INT_MAX)
        *fd = fcntl((int)number, F_DUPFD_CLOEXEC, 0);
    else
        return pms_error_new(PMS_ERROR_INVALID, "--control takes fifo:PATH[,ACK] or fd:N[,ACK]");
    return *fd < 0 ? pms_error_system(errno, "--control cannot open %s:%s", kind, name) : NULL;
}

struct pms_error *stat_control_open(struct stat_control *control, const char *channel)
{
    *control = (struct stat_control){.open = true, .fd = -1, .ack_fd = -1};
    PMS_FREED char *kind = PMS_NEED(strdup(channel));
    char *rest = kind;
    strsep(&rest, ":");
    const char *commands = rest ? strsep(&rest, ",") : NULL;
    PMS_TRY(open_end(commands ? kind : "", commands, &control->fd));
    return rest && *rest ? open_end(kind, rest, &control->ack_fd) : NULL;
}

static struct pms_error *obey(struct stat_control *control, const char *command,
                              struct pms_session *session, bool *stop)
{
    if (pms_equal_any_case(command, "enable"))
        PMS_TRY(pms_session_start(session));
    else if (pms_equal_any_case(command, "disable"))
        PMS_TRY(pms_session_stop(session));
    else if (pms_equal_any_case(command, "stop"))
        *stop = true;
    else if (!pms_equal_any_case(command, "ping"))
        cli_note("--control: '%s' is not enable, disable, stop or ping", command);
    /* perf sends the NUL too, and its clients read five bytes. One that has left is no error. */
    if (control->ack_fd >= 0)
        pms_error_free(
            pms_fd_write(control->ack_fd, "the acknowledgement", "ack\n", sizeof("ack\n")));
    return NULL;
}

struct pms_error *stat_control_serve(struct stat_control *control, struct pms_session *session,
                                     bool *stop)
{
    char bytes[256];
    ssize_t got = read(control->fd, bytes, sizeof(bytes) - 1);
    if (got < 0 && errno == EAGAIN)
        return NULL;
    if (got <= 0) {
        stat_control_release(control);
        return NULL;
    }
    /* perf also accepts a command without a line end. */
    if ((size_t)got < sizeof(bytes) - 1)
        bytes[got++] = '\n';
    for (ssize_t i = 0; i < got; i++) {
        if (bytes[i] && bytes[i] != '\n') {
            if (control->length + 1 < sizeof(control->line))
                control->line[control->length++] = bytes[i];
            continue;
        }
        control->line[control->length] = '\0';
        control->length = 0;
        const char *command = pms_trim(control->line);
        if (*command)
            PMS_TRY(obey(control, command, session, stop));
    }
    return NULL;
}

void stat_control_release(struct stat_control *control)
{
    if (control->open) {
        pms_close(&control->fd);
        pms_close(&control->ack_fd);
    }
    control->open = false;
}
