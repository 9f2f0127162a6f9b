#include "render/sink.h"

#include <errno.h>
#include <limits.h>

#include "base/file.h"
#include "base/new_file.h"

/* /dev/stdout and its like stand for a file that is open already, and must stay that file. */
static bool names_a_descriptor(const char *path)
{
    return pms_starts_with(path, "/dev/std") || pms_starts_with(path, "/dev/fd/") ||
           pms_starts_with(path, "/proc/");
}

/* Devices and pipes are written in place, and so is a file in a folder that is closed to us. */
static struct pms_error *open_replacement(struct pms_sink *sink)
{
    struct stat old;
    char target[PATH_MAX];
    const char *path = sink->name;
    if (lstat(path, &old) == 0) {
        /* stat() obeys the kernel's rules on following links, which realpath() does not. */
        if (names_a_descriptor(path) || stat(path, &old) != 0 || !S_ISREG(old.st_mode) ||
            access(path, W_OK) != 0 || !realpath(path, target))
            return NULL;
        path = target;
    } else if (errno != ENOENT || !*basename(path)) {
        return NULL;
    }
    PMS_FREED char *replaced = PMS_NEED(strdup(path));
    sink->fd = pms_new_file_open(path, 0666);
    if (sink->fd >= 0)
        sink->replaced = PMS_TAKE(replaced);
    else if (errno != EACCES && errno != EPERM && errno != EROFS)
        return pms_error_system(errno, "cannot write %s", sink->name);
    return NULL;
}

struct pms_error *pms_sink_open(struct pms_sink *sink, const char *path, enum pms_sink_mode mode,
                                int standard_fd)
{
    if (!path || pms_equal(path, "-")) {
        sink->fd = standard_fd;
        sink->name = "the output";
        if (fcntl(standard_fd, F_GETFD) < 0)
            return pms_error_system(errno, "cannot write to descriptor %d", standard_fd);
    } else {
        sink->fd = -1;
        sink->name = path;
        if (mode == PMS_SINK_REPLACE)
            PMS_TRY(open_replacement(sink));
        int keep = mode == PMS_SINK_APPEND ? O_APPEND : 0;
        sink->holds_old = !keep && sink->fd < 0;
        if (sink->fd < 0)
            sink->fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | keep, 0666);
        if (sink->fd < 0)
            return pms_error_system(errno, "cannot write %s", path);
        sink->owns_fd = true;
    }
    const char *no_colour = getenv("NO_COLOR"), *kind = getenv("TERM");
    sink->terminal = isatty(sink->fd);
    sink->colour =
        sink->terminal && !(no_colour && *no_colour) && !(kind && pms_equal(kind, "dumb"));
    return NULL;
}

struct pms_error *pms_sink_flush(struct pms_sink *sink)
{
    PMS_TRY(pms_text_check(&sink->text));
    if (!sink->name)
        return NULL;
    if (sink->holds_old)
        PMS_TRY(pms_privacy_apply(&sink->privacy, sink->fd, sink->name));
    /* A pipe or device cannot be truncated, and need not be. */
    if (sink->holds_old && ftruncate(sink->fd, 0) != 0 && errno != EINVAL)
        return pms_error_system(errno, "cannot write %s", sink->name);
    sink->holds_old = false;
    size_t length = sink->text.length;
    sink->text.length = 0;
    return pms_fd_write(sink->fd, sink->name, sink->text.bytes, length);
}

void pms_sink_style(struct pms_sink *sink, enum pms_style style)
{
    static const char *const codes[] = {
        [PMS_PLAIN] = "\033[0m", [PMS_BOLD] = "\033[1m",   [PMS_DIM] = "\033[2m",
        [PMS_RED] = "\033[31m",  [PMS_GREEN] = "\033[32m", [PMS_YELLOW] = "\033[33m",
    };
    if (sink->colour)
        pms_text_add(&sink->text, codes[style]);
}

struct pms_error *pms_sink_close(struct pms_sink *sink)
{
    PMS_TRY(pms_sink_flush(sink));
    if (!sink->owns_fd)
        return NULL;
    if (sink->replaced)
        PMS_TRY(pms_new_file_succeed(sink->fd, sink->replaced, &sink->privacy));
    sink->owns_fd = false;
    return close(sink->fd) == 0 ? NULL : pms_error_system(errno, "cannot write %s", sink->name);
}

void pms_sink_release(struct pms_sink *sink)
{
    if (sink->owns_fd)
        close(sink->fd);
    free(sink->replaced);
    pms_text_release(&sink->text);
    *sink = (struct pms_sink){0};
}
