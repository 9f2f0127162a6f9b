#include "sampling/record/jit_files.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "kernel/procfs.h"
#include "sampling/perfdata/reader.h"
#include "sampling/symbols/jit.h"
#include "sampling/symbols/optional.h"

/* File times come from a coarser clock than the start of a process. */
enum { SLACK_SECONDS = 2 };

#define OPEN_FLAGS (O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY)

static struct pms_error *hold(struct pms_jit_files *files, pid_t pid, const char *path, int flags,
                              int *fd)
{
    if (*fd < 0 && files->held < PMS_MOST_HELD_JIT_FILES) {
        *fd = open(PMS_NEED(pms_arena_printf(&files->arena, "/proc/%d/root%s", pid, path)), flags);
        files->held += *fd >= 0;
    }
    return NULL;
}

/* What cannot be learnt of a process that has ended already stays as in `writer`. */
static struct pms_error *examine(struct pms_jit_files *files, struct pms_jit_writer *writer)
{
    struct pms_task_status status;
    const char *ids = NULL;
    PMS_TRY(pms_unless_mishap(pms_task_field(&files->arena, writer->pid, "Uid:", &ids)));
    if (!ids || !pms_task_status(writer->pid, 0, &status))
        return NULL;
    writer->owner =
        (uid_t)strtoul(strrchr(ids, '\t') ?: ids, NULL, 10); /* the last owns its files */
    struct timespec up;
    clock_gettime(CLOCK_BOOTTIME, &up);
    writer->start =
        time(NULL) - up.tv_sec + (time_t)(status.birth / (uint64_t)sysconf(_SC_CLK_TCK));
    struct stat theirs, ours;
    const char *folder =
        PMS_NEED(pms_arena_printf(&files->arena, "/proc/%d/root/tmp", writer->pid));
    if (stat(folder, &theirs) == 0 &&
        (stat("/tmp", &ours) != 0 || ours.st_dev != theirs.st_dev || ours.st_ino != theirs.st_ino))
        PMS_TRY(
            hold(files, writer->pid, "/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC, &writer->folder));
    return pms_process_innermost_id(writer->pid, &writer->inner_pid);
}

static struct pms_error *add_writer(struct pms_jit_files *files, pid_t pid, uid_t likely_owner)
{
    PMS_TRY(pms_vector_push(&files->writers,
                            (struct pms_jit_writer){pid, pid, likely_owner, files->start, -1, -1}));
    PMS_TRY(pms_map_put(&files->writer_by_pid, (uint32_t)pid, files->writers.count - 1));
    return examine(files, pms_vector_last(&files->writers));
}

struct pms_error *pms_jit_files_see_code(struct pms_jit_files *files, pid_t pid, const char *path)
{
    bool is_dump = pms_is_jit_dump(path);
    if (pid <= 0 || !(is_dump || pms_path_is_anonymous(path) || pms_starts_with(path, "/memfd:")))
        return NULL;
    if (pms_map_get(&files->writer_by_pid, (uint32_t)pid) == PMS_NONE)
        PMS_TRY(add_writer(files, pid, geteuid()));
    struct pms_jit_writer *writer =
        &files->writers.items[pms_map_get(&files->writer_by_pid, (uint32_t)pid)];
    if (is_dump)
        PMS_TRY(hold(files, pid, path, OPEN_FLAGS, &writer->dump));
    /* The process may have ended already. */
    return is_dump ? hold(files, getpid(), path, OPEN_FLAGS, &writer->dump) : NULL;
}

struct pms_error *pms_jit_files_see_fork(struct pms_jit_files *files, pid_t parent, pid_t child)
{
    size_t index =
        parent == child ? PMS_NONE : pms_map_get(&files->writer_by_pid, (uint32_t)parent);
    return index == PMS_NONE ? NULL : add_writer(files, child, files->writers.items[index].owner);
}

/* A server may open its files as root before it gives that up. */
static const char *reason_to_distrust(const struct pms_jit_writer *writer, const struct stat *file)
{
    if (!S_ISREG(file->st_mode))
        return "it is not a regular file";
    if (file->st_uid && file->st_uid != writer->owner)
        return "another user owns it";
    return file->st_mtime + SLACK_SECONDS < writer->start ? "it is older than the process" : NULL;
}

static struct pms_error *keep(struct pms_jit_files *files, const struct pms_jit_writer *writer,
                              enum pms_jit_file_kind kind, int fd, struct pms_text *out,
                              struct pms_strings *notes)
{
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || !status.st_size)
        return NULL;
    const char *what = kind == PMS_JIT_MAP ? "JIT map" : "jitdump file",
               *reason = reason_to_distrust(writer, &status);
    size_t room = PMS_MAX_SECTION_BYTES - PMS_MIN(out->length + BUFSIZ, PMS_MAX_SECTION_BYTES);
    PMS_SCOPED(pms_text_release) struct pms_text contents = {0};
    if (!reason && (uint64_t)status.st_size > room)
        return pms_vector_push(
            notes, PMS_NEED(pms_arena_printf(
                       &files->arena,
                       "the %s of process %d does not fit in the recording, so keep it where it is",
                       what, writer->pid)));
    if (reason)
        PMS_TRY(pms_vector_push(
            notes, PMS_NEED(pms_arena_printf(&files->arena, "the %s of process %d is not used: %s",
                                             what, writer->pid, reason))));
    else
        PMS_TRY(pms_unless_mishap(pms_fd_read(fd, what, room, &contents)));
    pms_kept_jit_file_put(
        out, &(struct pms_kept_jit_file){writer->pid, kind,
                                         pms_cursor_over(contents.bytes, contents.length)});
    return NULL;
}

struct pms_error *pms_jit_files_keep(struct pms_jit_files *files, struct pms_text *out,
                                     struct pms_strings *notes)
{
    PMS_FOR_EACH (writer, &files->writers) {
        const char *path =
            PMS_NEED(pms_arena_printf(&files->arena, PMS_JIT_MAP_FORMAT, writer->inner_pid));
        PMS_CLOSED int map =
            openat(writer->folder, writer->folder < 0 ? path : basename(path), OPEN_FLAGS);
        PMS_TRY(keep(files, writer, PMS_JIT_MAP, map, out, notes));
        PMS_TRY(keep(files, writer, PMS_JIT_DUMP, writer->dump, out, notes));
    }
    return NULL;
}

void pms_jit_files_release(struct pms_jit_files *files)
{
    PMS_FOR_EACH (writer, &files->writers) {
        pms_close(&writer->folder);
        pms_close(&writer->dump);
    }
    pms_vector_release(&files->writers);
    pms_map_release(&files->writer_by_pid);
    pms_arena_release(&files->arena);
}
