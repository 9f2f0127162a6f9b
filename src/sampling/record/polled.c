#include "sampling/record/polled.h"

#include <poll.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/file.h"
#include "kernel/procfs.h"

enum { MOST_DESCRIPTORS = 256, PATH_SIZE = 64, EPOLL_LINE_SIZE = 96, SELECT_SETS = 3 };

/* Of several descriptors, the last kind in this order decides. */
enum polled { TIMERS, FILES, SOCKETS, UNTOLD };

/* The same on every architecture, but missing from older headers. */
enum { EPOLL_PWAIT2 = 441 };

/* The start of what /proc calls a descriptor, or nothing. */
struct link_text {
    char text[sizeof("anon_inode:[signalfd]")];
};

static struct link_text link_of(const struct pms_blocked_call *call, int fd)
{
    char path[PATH_SIZE];
    struct link_text link = {0};
    snprintf(path, sizeof(path), "/proc/%d/task/%d/fd/%d", call->pid, call->tid, fd);
    return readlink(path, link.text, sizeof(link.text) - 1) > 0 ? link : (struct link_text){0};
}

static enum polled classify(struct link_text link)
{
    if (!*link.text || strstr(link.text, "[eventpol"))
        return UNTOLD;
    if (pms_starts_with(link.text, "socket:"))
        return SOCKETS;
    return pms_equal(link.text, "anon_inode:[timerfd]") ||
                   pms_equal(link.text, "anon_inode:[signalfd]")
               ? TIMERS
               : FILES;
}

bool pms_call_is_on_socket(const struct pms_blocked_call *call)
{
    return classify(link_of(call, (int)call->arguments[0])) == SOCKETS;
}

static enum polled include(const struct pms_blocked_call *call, enum polled so_far, int fd)
{
    enum polled kind = so_far < SOCKETS && fd >= 0 ? classify(link_of(call, fd)) : so_far;
    return PMS_MAX(kind, so_far);
}

static bool read_argument(const struct pms_blocked_call *call, size_t index, struct iovec room)
{
    struct iovec remote = {(void *)(uintptr_t)call->arguments[index], room.iov_len};
    return !room.iov_len ||
           process_vm_readv(call->tid, &room, 1, &remote, 1, 0) == (ssize_t)room.iov_len;
}

static enum polled in_poll(const struct pms_blocked_call *call)
{
    struct pollfd entries[MOST_DESCRIPTORS] = {0};
    size_t count = (uint32_t)call->arguments[1];
    if (count > MOST_DESCRIPTORS ||
        !read_argument(call, 0, (struct iovec){entries, count * sizeof(*entries)}))
        return UNTOLD;
    enum polled kind = TIMERS;
    for (size_t i = 0; i < count; i++)
        kind = include(call, kind, entries[i].fd);
    return kind;
}

static enum polled in_select(const struct pms_blocked_call *call)
{
    uint8_t set[FD_SETSIZE / 8] = {0};
    size_t count = (uint32_t)call->arguments[0];
    enum polled kind = TIMERS;
    for (size_t index = 1; index <= SELECT_SETS; index++) {
        if (!call->arguments[index])
            continue;
        if (count > FD_SETSIZE || !read_argument(call, index, (struct iovec){set, (count + 7) / 8}))
            return UNTOLD;
        for (size_t fd = 0; fd < count; fd++)
            if (set[fd / 8] >> fd % 8 & 1)
                kind = include(call, kind, (int)fd);
    }
    return kind;
}

/* False if they cannot be read, or are too many. */
static bool list_descriptors(const struct pms_blocked_call *call, int fds[MOST_DESCRIPTORS],
                             size_t *count)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof(path), "/proc/%d/task/%d/fd", call->pid, call->tid);
    PMS_OWNED(closedir) DIR *folder = pms_folder_open(AT_FDCWD, path);
    for (*count = 0; folder && *count < MOST_DESCRIPTORS;) {
        const struct dirent *entry = readdir(folder);
        if (!entry)
            return true;
        if (entry->d_name[0] != '.')
            fds[(*count)++] = (int)strtol(entry->d_name, NULL, 10);
    }
    return false;
}

/*
 * An event loop, such as Node's, keeps its timers in the call's time limit. When it has nothing
 * else to wait for, it watches an eventfd, and perhaps a ring and pipes whose other end is its own.
 */
static bool awaits_only_its_timer(const struct pms_blocked_call *call, const int *fds, size_t count)
{
    uint64_t limit = call->arguments[3];
    bool is_loop = false;
    if (call->number == EPOLL_PWAIT2 ? !limit : (int)limit <= 0)
        return false;
    for (size_t i = 0; i < count; i++) {
        struct link_text link = link_of(call, fds[i]);
        bool is_eventfd = pms_equal(link.text, "anon_inode:[eventfd]");
        bool is_own_pipe = pms_starts_with(link.text, "pipe:") &&
                           pms_equal(link.text, link_of(call, fds[i] + 1).text);
        if (!is_eventfd && !is_own_pipe && !pms_equal(link.text, "anon_inode:[io_uring]") &&
            classify(link) != TIMERS)
            return false;
        is_loop |= is_eventfd;
    }
    return is_loop;
}

static enum polled in_epoll(const struct pms_blocked_call *call)
{
    /* The kernel locks the set while it lists it, which would hold up a large server. */
    int fds[MOST_DESCRIPTORS];
    size_t count;
    if (!list_descriptors(call, fds, &count))
        return SOCKETS;
    char name[PATH_SIZE], text[MOST_DESCRIPTORS * EPOLL_LINE_SIZE];
    snprintf(name, sizeof(name), "fdinfo/%d", (int)call->arguments[0]);
    pms_task_file_start(call->pid, call->tid, name, text, sizeof(text));
    enum polled kind = *text ? TIMERS : UNTOLD;
    count = 0;
    for (const char *at = text; count < MOST_DESCRIPTORS && (at = strstr(at, "tfd:")); count++) {
        at += strlen("tfd:");
        fds[count] = (int)strtol(at, NULL, 10);
        kind = include(call, kind, fds[count]);
    }
    return kind == FILES && awaits_only_its_timer(call, fds, count) ? TIMERS : kind;
}

static enum polled in_call(const struct pms_blocked_call *call)
{
    switch (call->number) {
#ifdef SYS_poll /* arm64 has only the newer calls */
    case SYS_select:
        return in_select(call);
    case SYS_epoll_wait:
        return in_epoll(call);
    case SYS_poll:
#endif
    case SYS_ppoll:
        return in_poll(call);
    case SYS_pselect6:
        return in_select(call);
    case SYS_epoll_pwait:
    case EPOLL_PWAIT2:
        return in_epoll(call);
    default:
        return UNTOLD;
    }
}

/* The standard streams do not count. */
static enum polled in_process(const struct pms_blocked_call *call)
{
    int fds[MOST_DESCRIPTORS];
    size_t count;
    if (!list_descriptors(call, fds, &count))
        return SOCKETS;
    for (size_t i = 0; i < count; i++)
        if (fds[i] > STDERR_FILENO && classify(link_of(call, fds[i])) == SOCKETS)
            return SOCKETS;
    return FILES;
}

enum pms_look_kind pms_polled_kind(const struct pms_blocked_call *call)
{
    enum polled kind = call->known ? in_call(call) : UNTOLD;
    kind = kind == UNTOLD ? in_process(call) : kind;
    return kind == TIMERS  ? PMS_LOOK_POLLS_TIMERS
           : kind == FILES ? PMS_LOOK_POLLS_FILES
                           : PMS_LOOK_THREAD;
}
