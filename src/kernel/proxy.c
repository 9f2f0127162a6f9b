#include "kernel/proxy.h"

#include <errno.h>
#include <sys/socket.h>

#include "base/privilege.h"

/* The site's cgroup and the leader travel beside it, in that order, where they are not -1. */
struct request {
    union pms_attr attr;
    struct pms_open_site site;
    int leader;
};

struct descriptors {
    int items[2];
    size_t count;
};

union control {
    struct cmsghdr header;
    char room[CMSG_SPACE(2 * sizeof(int))];
};

static bool send_message(int socket, void *bytes, size_t size, const struct descriptors *passed)
{
    union control control = {.room = {0}};
    struct msghdr message = {.msg_iov = &(struct iovec){bytes, size}, .msg_iovlen = 1};
    size_t length = passed->count * sizeof(int);
    if (length) {
        control.header = (struct cmsghdr){CMSG_LEN(length), SOL_SOCKET, SCM_RIGHTS};
        memcpy(control.room + CMSG_LEN(0), passed->items, length);
        message.msg_control = &control;
        message.msg_controllen = CMSG_SPACE(length);
    }
    return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL)) == (ssize_t)size;
}

static bool receive_message(int socket, void *bytes, size_t size, struct descriptors *passed)
{
    union control control = {.room = {0}};
    struct msghdr message = {.msg_iov = &(struct iovec){bytes, size},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof(control)};
    *passed = (struct descriptors){{-1, -1}};
    if (TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC)) != (ssize_t)size)
        return false;
    if (message.msg_controllen && control.header.cmsg_type == SCM_RIGHTS) {
        passed->count = (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
        memcpy(passed->items, control.room + CMSG_LEN(0), passed->count * sizeof(int));
    }
    return true;
}

int pms_proxy_open(const union pms_attr *attr, struct pms_open_site site, int leader, int refusal)
{
    int socket = pms_proxy_socket(), result;
    if (socket < 0)
        return refusal;
    struct request request = {*attr, site, leader};
    request.site.task = site.task ? site.task : gettid();
    struct descriptors passed = {0};
    if (site.cgroup_fd >= 0)
        passed.items[passed.count++] = site.cgroup_fd;
    if (leader >= 0)
        passed.items[passed.count++] = leader;
    if (!send_message(socket, &request, sizeof(request), &passed) ||
        !receive_message(socket, &result, sizeof(result), &passed))
        return refusal;
    /* The kernel drops a descriptor for which there is no room. */
    return result < 0 ? result : passed.count ? passed.items[0] : -EMFILE;
}

void pms_proxy_serve(int socket)
{
    struct request request;
    for (struct descriptors passed; receive_message(socket, &request, sizeof(request), &passed);) {
        size_t next = 0;
        request.site.cgroup_fd = request.site.cgroup_fd < 0 ? -1 : passed.items[next++];
        int leader = request.leader < 0 ? -1 : passed.items[next];
        PMS_CLOSED int result = request.attr.fields.size > sizeof(request.attr)
                                    ? -E2BIG
                                    : pms_perf_open(&request.attr, request.site, leader);
        pms_close(&passed.items[0]);
        pms_close(&passed.items[1]);
        if (!send_message(socket, &result, sizeof(result),
                          &(struct descriptors){{result}, result >= 0}))
            return;
    }
}
