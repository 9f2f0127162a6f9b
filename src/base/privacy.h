/* Keeps what is made from a private file from those who could not read that file. */
#pragma once

#include <sys/stat.h>

#include "base/error.h"

#define PMS_ACL_ATTRIBUTE "system.posix_acl_access"

/* A zeroed one hides nothing. */
struct pms_privacy {
    bool is_private, group_reads;
    uid_t owner;
    gid_t group;
};

/* Adds the restrictions of one more source. */
void pms_privacy_add(struct pms_privacy *privacy, int source_fd);

/* The file's permission bits, less those that would give the source away. */
mode_t pms_privacy_mode(const struct pms_privacy *privacy, int fd, const struct stat *file);

/* Takes those bits off a regular file. `name` is for the message. */
PMS_MUST_USE struct pms_error *pms_privacy_apply(const struct pms_privacy *privacy, int fd,
                                                 const char *name);
