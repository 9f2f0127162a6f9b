#include "base/new_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/xattr.h>

#include "base/clock.h"
#include "base/hold.h"

enum { CREATE = O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, LARGEST_COPY = 1 << 30 };

/* Only a name can be renamed over another. This one exists briefly, while signals are held. */
struct interim {
    struct pms_hold hold;
    char path[PATH_MAX];
    bool exists;
};

static void interim_release(struct interim *interim)
{
    int number = errno;
    if (interim->exists)
        unlink(interim->path);
    pms_hold_release(&interim->hold);
    errno = number;
}

static bool beside(const char *path, const char *name, char joined[PATH_MAX])
{
    errno = ENAMETOOLONG;
    return snprintf(joined, PATH_MAX, "%.*s%s", (int)(basename(path) - path), path, name) <
           PATH_MAX;
}

static bool interim_begin(struct interim *interim, const char *path)
{
    char name[64];
    snprintf(name, sizeof(name), ".%d-%llx.part", gettid(), (unsigned long long)pms_now());
    interim->hold = pms_hold_signals();
    return beside(path, name, interim->path);
}

int pms_new_file_open(const char *path, mode_t mode)
{
    char folder[PATH_MAX];
    int fd = beside(path, ".", folder) ? open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, mode) : -1;
    if (fd >= 0 || errno != EOPNOTSUPP)
        return fd;
    /* NFS and FUSE have no such files. One that has lost its name serves, and is copied at last. */
    PMS_SCOPED(interim_release) struct interim interim = {0};
    fd = interim_begin(&interim, path) ? open(interim.path, CREATE, mode) : -1;
    interim.exists = fd >= 0;
    return fd;
}

static bool link_to(int fd, const char *path)
{
    char source[32];
    snprintf(source, sizeof(source), "/proc/self/fd/%d", fd);
    return linkat(AT_FDCWD, source, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

static bool copy_contents(int from, int to)
{
    off_t offset = 0;
    ssize_t sent;
    while ((sent = TEMP_FAILURE_RETRY(sendfile(to, from, &offset, LARGEST_COPY))) > 0)
        continue;
    return sent == 0;
}

/* A network file system reports a full disk only when a descriptor is closed. */
static bool close_checked(int *fd)
{
    int closing = *fd;
    *fd = -1;
    return close(closing) == 0;
}

static bool give_interim_name(struct interim *interim, int fd, const char *path)
{
    struct stat status;
    if (!interim_begin(interim, path) || fstat(fd, &status) != 0)
        return false;
    interim->exists = link_to(fd, interim->path);
    if (interim->exists)
        return true;
    PMS_CLOSED int copy = open(interim->path, CREATE, status.st_mode & ACCESSPERMS);
    interim->exists = copy >= 0;
    return interim->exists && copy_contents(fd, copy) && dup3(copy, fd, O_CLOEXEC) >= 0 &&
           close_checked(&copy);
}

static bool give_final_name(struct interim *interim, const char *path)
{
    interim->exists = rename(interim->path, path) != 0;
    return !interim->exists;
}

struct pms_error *pms_new_file_name(int fd, const char *path)
{
    if (link_to(fd, path))
        return NULL;
    PMS_SCOPED(interim_release) struct interim interim = {0};
    if (give_interim_name(&interim, fd, path) && give_final_name(&interim, path))
        return NULL;
    return pms_error_system(errno, "cannot write %s", path);
}

/* An attribute too large for this is kept by writing into the old file. */
static bool copy_attributes(int from, int to, bool with_acl)
{
    char names[4096], value[4096];
    ssize_t length = flistxattr(from, names, sizeof(names));
    if (length < 0)
        return errno == EOPNOTSUPP;
    /* The folder may have given the new file one. */
    fremovexattr(to, PMS_ACL_ATTRIBUTE);
    for (const char *name = names; name < names + length; name += strlen(name) + 1) {
        /* The others of that family vouch for the old contents. */
        bool stale = pms_starts_with(name, "security.") && !pms_equal(name, "security.selinux");
        if (stale || (!with_acl && pms_equal(name, PMS_ACL_ATTRIBUTE)))
            continue;
        ssize_t size = fgetxattr(from, name, value, sizeof(value));
        if (size < 0 || fsetxattr(to, name, value, (size_t)size, 0) != 0)
            return false;
    }
    return true;
}

/* Anybody may have put it in a folder like /tmp, in the hope of reading what we write. */
static bool is_a_strangers(const char *path, const struct stat *file,
                           const struct pms_privacy *privacy)
{
    char name[PATH_MAX];
    struct stat folder;
    return file->st_uid != geteuid() && file->st_uid != privacy->owner && beside(path, ".", name) &&
           stat(name, &folder) == 0 && folder.st_mode & S_ISVTX;
}

/* Room is claimed first, so that a full disk leaves the old contents. */
static bool overwrite(int fd, int *old)
{
    off_t size = lseek(fd, 0, SEEK_END);
    if (size > 0 && fallocate(*old, FALLOC_FL_KEEP_SIZE, 0, size) != 0 && errno != EOPNOTSUPP)
        return false;
    return copy_contents(fd, *old) && ftruncate(*old, size) == 0 && close_checked(old);
}

struct pms_error *pms_new_file_succeed(int fd, const char *path, const struct pms_privacy *privacy)
{
    PMS_TRY(pms_privacy_apply(privacy, fd, path));
    PMS_CLOSED int old = open(path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (old < 0 && errno == ENOENT)
        return pms_new_file_name(fd, path);
    struct stat file;
    if (old < 0 || fstat(old, &file) != 0)
        return pms_error_system(errno, "cannot write %s", path);
    if (privacy->is_private && is_a_strangers(path, &file, privacy))
        return pms_error_new(PMS_ERROR_PERMISSION,
                             "%s belongs to another user, who could read it; choose another name",
                             path);
    PMS_SCOPED(interim_release) struct interim interim = {0};
    /* Nobody else may open it before it has the old file's permissions. */
    fchmod(fd, S_IRUSR | S_IWUSR);
    if (!give_interim_name(&interim, fd, path))
        return pms_error_system(errno, "cannot write %s", path);
    if (file.st_nlink == 1 && fchown(fd, file.st_uid, file.st_gid) == 0 &&
        copy_attributes(old, fd, !privacy->is_private) &&
        fchmod(fd, pms_privacy_mode(privacy, old, &file)) == 0 && give_final_name(&interim, path))
        return NULL;
    PMS_TRY(pms_privacy_apply(privacy, old, path));
    return overwrite(fd, &old) ? NULL : pms_error_system(errno, "cannot write %s", path);
}
