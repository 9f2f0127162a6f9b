#include "base/privacy.h"

#include <errno.h>
#include <sys/xattr.h>

/* The group's bits then stand for other users and groups too. */
static bool has_acl(int fd)
{
    return fgetxattr(fd, PMS_ACL_ATTRIBUTE, NULL, 0) > 0;
}

void pms_privacy_add(struct pms_privacy *privacy, int source_fd)
{
    struct stat source = {0};
    if (fstat(source_fd, &source) == 0 && source.st_mode & S_IROTH && S_ISREG(source.st_mode))
        return;
    bool group_reads =
        source.st_mode & S_IRGRP && !has_acl(source_fd) &&
        (!privacy->is_private || (privacy->group_reads && privacy->group == source.st_gid));
    *privacy = (struct pms_privacy){true, group_reads, source.st_uid, source.st_gid};
}

mode_t pms_privacy_mode(const struct pms_privacy *privacy, int fd, const struct stat *file)
{
    if (!privacy->is_private)
        return file->st_mode & ACCESSPERMS;
    bool group_reads = privacy->group_reads && privacy->group == file->st_gid && !has_acl(fd);
    return file->st_mode & (group_reads ? S_IRWXU | S_IRWXG : S_IRWXU);
}

struct pms_error *pms_privacy_apply(const struct pms_privacy *privacy, int fd, const char *name)
{
    struct stat file;
    if (!privacy->is_private || fstat(fd, &file) != 0 || !S_ISREG(file.st_mode))
        return NULL;
    mode_t mode = pms_privacy_mode(privacy, fd, &file);
    if (mode != (file.st_mode & ACCESSPERMS) && fchmod(fd, mode) != 0)
        return pms_error_system(errno, "cannot make %s as private as what it shows", name);
    return NULL;
}
