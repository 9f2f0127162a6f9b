/* perf's --control channel: lines such as "enable", each answered by "ack". */
#pragma once

#include <pmuscope/session.h>

#include "base/error.h"

/* A zeroed one has no channel. */
struct stat_control {
    bool open;
    int fd, ack_fd;
    char line[64];
    size_t length;
};

PMS_MUST_USE struct pms_error *stat_control_open(struct stat_control *control, const char *channel);

/* Obeys what has arrived. Sets `stop` for "stop", and closes the channel at its end. */
PMS_MUST_USE struct pms_error *stat_control_serve(struct stat_control *control,
                                                  struct pms_session *session, bool *stop);

void stat_control_release(struct stat_control *control);
