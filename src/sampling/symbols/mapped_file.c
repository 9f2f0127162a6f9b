#include "sampling/symbols/mapped_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "sampling/symbols/elf_file.h"

static int open_if_same(const struct pms_mapped_file *file, const char *path,
                        struct pms_build_id *id)
{
    int fd = pms_open_regular(path);
    struct stat status;
    if (fd >= 0 && (file->id.size || (fstat(fd, &status) == 0 && status.st_ino == file->inode))) {
        PMS_OWNED(elf_end) Elf *elf = pms_elf_reading(fd);
        struct pms_build_id found = pms_elf_build_id(elf);
        if (!file->id.size || pms_build_id_equal(&found, &file->id)) {
            *id = found;
            return fd;
        }
    }
    pms_close(&fd);
    return -1;
}

int pms_mapped_file_open(const struct pms_mapped_file *file, struct pms_build_id *id)
{
    char path[PATH_MAX + 64];
    int fd = open_if_same(file, file->path, id);
    if (fd < 0) {
        snprintf(path, sizeof(path), "/proc/%d/root%s", file->task, file->path);
        fd = open_if_same(file, path, id);
    }
    if (fd < 0) {
        snprintf(path, sizeof(path), "/proc/%d/exe", file->task);
        fd = open_if_same(file, path, id);
    }
    if (fd < 0 && file->end) {
        snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, file->task,
                 file->start, file->end);
        fd = open_if_same(file, path, id);
    }
    return fd;
}
