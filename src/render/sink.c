#include "render/sink.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"

/* Devices, pipes and links are written in place, and so is a file in a folder closed to us. */
static struct pms_error *open_temporary(struct pms_sink *sink)
{
    struct stat old;
    bool exists = lstat(sink->name, &old) == 0;
    if (exists && (!S_ISREG(old.st_mode) || access(sink->name, W_OK) != 0))
        return NULL;
    char *temporary;
    if (asprintf(&temporary, "%s.%llx.part", sink->name, (unsigned long long)pms_now()) < 0)
        return pms_error_no_memory();
    sink->fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                    exists ? old.st_mode & 0777 : 0666);
    if (sink->fd >= 0) {
        sink->temporary = temporary;
        return NULL;
    }
    int number = errno;
    free(temporary);
    if (number == EACCES || number == EPERM || number == EROFS || number == ENAMETOOLONG)
        return NULL;
    return pms_error_system(number, "cannot write %s", sink->name);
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
            PMS_TRY(open_temporary(sink));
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
    sink->owns_fd = false;
    if (close(sink->fd) != 0 || (sink->temporary && rename(sink->temporary, sink->name) != 0))
        return pms_error_system(errno, "cannot write %s", sink->name);
    free(PMS_TAKE(sink->temporary));
    return NULL;
}

void pms_sink_release(struct pms_sink *sink)
{
    if (sink->owns_fd)
        close(sink->fd);
    if (sink->temporary)
        unlink(sink->temporary);
    free(sink->temporary);
    pms_text_release(&sink->text);
    *sink = (struct pms_sink){0};
}
