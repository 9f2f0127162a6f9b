#include "sampling/record/binaries.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "sampling/record/features.h"
#include "sampling/symbols/cache.h"
#include "sampling/symbols/elf_file.h"
#include "sampling/symbols/mapped_file.h"
#include "sampling/symbols/optional.h"

#define VDSO_NAME "[vdso]"

/* Opens the file if its process sees another one at that path than we do. 0 otherwise. */
static int hold_if_foreign(const struct pms_binary *binary)
{
    char path[PATH_MAX + 64];
    struct stat theirs, ours;
    snprintf(path, sizeof(path), "/proc/%d/root%s", binary->pid, binary->path);
    if (stat(path, &theirs) != 0 || (stat(binary->path, &ours) == 0 &&
                                     ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino))
        return 0;
    int fd = pms_open_regular(path);
    return PMS_MAX(fd, 0);
}

struct pms_error *pms_binaries_add(struct pms_binaries *binaries, struct pms_binary binary,
                                   struct pms_binary **kept)
{
    struct {
        uint64_t inode;
        uint8_t id[PMS_BUILD_ID_SIZE];
        char path[PATH_MAX];
    } key;
    size_t length = strnlen(binary.path, sizeof(key.path)), index;
    size_t path_offset = offsetof(__typeof__(key), path);
    key.inode = binary.inode;
    memcpy(key.id, binary.id.bytes, sizeof(key.id));
    memcpy(key.path, binary.path, length);
    PMS_TRY(pms_vector_reserve(&binaries->list, 1));
    PMS_TRY(pms_intern_add(&binaries->keys, &key, path_offset + length, &index));
    if (index == binaries->list.count) {
        binary.path = pms_intern_text(&binaries->keys, index) + path_offset;
        if (binaries->holds_left && binary.pid > 0 && binary.path[0] == '/')
            binary.held_fd = hold_if_foreign(&binary);
        binaries->holds_left -= binary.held_fd != 0;
        binaries->list.items[binaries->list.count++] = binary;
    }
    if (kept)
        *kept = &binaries->list.items[index];
    return NULL;
}

static int open_mapped(const struct pms_binary *binary, struct pms_build_id *id)
{
    char held[32];
    snprintf(held, sizeof(held), "/proc/self/fd/%d", binary->held_fd);
    const struct pms_mapped_file file = {binary->held_fd ? held : binary->path, binary->id,
                                         binary->inode, binary->pid};
    return pms_mapped_file_open(&file, id);
}

void pms_binary_identify(struct pms_binary *binary)
{
    if (binary->id.size || binary->pid < 0)
        return;
    if (pms_equal(binary->path, VDSO_NAME)) {
        size_t size;
        const void *image = pms_vdso_image(&size);
        PMS_OWNED(elf_end) Elf *elf = pms_elf_from_bytes(image, size, false);
        binary->id = pms_elf_build_id(elf);
    } else if (binary->inode) {
        PMS_CLOSED __attribute__((unused)) int fd = open_mapped(binary, &binary->id);
    }
}

void pms_binaries_describe(struct pms_binaries *binaries, struct pms_text *out)
{
    PMS_FOR_EACH (binary, &binaries->list) {
        pms_binary_identify(binary);
        if (!binary->id.size)
            continue;
        struct pms_build_id_record record = {
            .header.misc = PMS_MISC_BUILD_ID_SIZE |
                           (binary->pid < 0 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER),
            .header.size = (uint16_t)(sizeof(record) + (strlen(binary->path) / 8 + 1) * 8),
            .pid = -1, /* the host, not a guest */
            .id_size = binary->id.size,
        };
        memcpy(record.id, binary->id.bytes, sizeof(record.id));
        pms_text_append(out, &record, sizeof(record));
        pms_put_padded(out, binary->path);
    }
}

/* The file appears whole or not at all, and only its owner can read it. */
static struct pms_error *store_bytes(struct pms_arena *arena, const char *path, const void *bytes,
                                     size_t size)
{
    char *temporary = PMS_NEED(pms_arena_printf(arena, "%s.XXXXXX", path));
    PMS_CLOSED int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return NULL;
    PMS_OWNED(pms_error_free) struct pms_error *error = pms_fd_write(fd, path, bytes, size);
    if (error || rename(temporary, path) != 0)
        unlink(temporary);
    return NULL;
}

static struct pms_error *store_file(struct pms_arena *arena, const char *path,
                                    const struct pms_binary *binary, bool copies)
{
    struct pms_build_id id;
    PMS_CLOSED int fd = open_mapped(binary, &id);
    const char *source = PMS_NEED(pms_arena_printf(arena, "/proc/self/fd/%d", fd));
    if (fd < 0 || linkat(AT_FDCWD, source, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0)
        return NULL;
    /* What packages install is seldom replaced, and often large; but a container's goes with it. */
    bool installed =
        pms_starts_with(binary->path, "/usr/") || pms_starts_with(binary->path, "/lib");
    if (!copies || (installed && !binary->held_fd))
        return NULL;
    PMS_OWNED(elf_end) Elf *elf = pms_elf_from_fd(fcntl(fd, F_DUPFD_CLOEXEC, 0), false);
    size_t size;
    const char *bytes = elf_rawfile(elf, &size);
    return bytes && size <= PMS_LARGEST_CACHED_COPY ? store_bytes(arena, path, bytes, size) : NULL;
}

static struct pms_error *store(struct pms_arena *arena, const char *path,
                               const struct pms_binary *binary, bool copies)
{
    if (binary->path[0] == '/')
        return store_file(arena, path, binary, copies);
    if (binary->pid >= 0) {
        size_t size;
        const void *image = pms_vdso_image(&size);
        return store_bytes(arena, path, image, size);
    }
    PMS_SCOPED(pms_text_release) struct pms_text symbols = {0};
    PMS_TRY(pms_file_read(AT_FDCWD, "/proc/kallsyms", PMS_LARGEST_CACHED_COPY, &symbols));
    return store_bytes(arena, path, symbols.bytes, symbols.length);
}

static struct pms_error *cache_one(const char *cache, const struct pms_binary *binary,
                                   struct pms_caching caching)
{
    bool kernel = pms_equal(binary->path, PMS_KERNEL_NAME);
    if (!binary->id.size || (binary->pid < 0 && !(kernel && caching.kallsyms)))
        return NULL;
    PMS_SCOPED(pms_arena_release) struct pms_arena arena = {0};
    const char *leaf = binary->path[0] == '/' ? "/elf" : kernel ? "/kallsyms" : "/vdso";
    if (access(PMS_NEED(pms_build_id_path(&arena, cache, &binary->id, leaf)), F_OK) == 0)
        return NULL;
    const char *entry =
        PMS_NEED(pms_arena_printf(&arena, "%s/%s", binary->path + (*binary->path == '/'),
                                  pms_build_id_text(&binary->id).hex));
    const char *folder = PMS_NEED(pms_arena_printf(&arena, "%s/%s", cache, entry));
    const char *path = PMS_NEED(pms_arena_printf(&arena, "%s%s", folder, leaf));
    PMS_TRY(pms_folder_create(AT_FDCWD, folder));
    PMS_TRY(store(&arena, path, binary, caching.copies));
    if (rmdir(folder) == 0) /* nothing could be stored */
        return NULL;
    const char *link = PMS_NEED(pms_build_id_path(&arena, cache, &binary->id, ""));
    PMS_TRY(pms_folder_create(
        AT_FDCWD, PMS_NEED(pms_arena_strndup(&arena, link, (size_t)(basename(link) - link - 1)))));
    unlink(link);
    if (symlink(PMS_NEED(pms_arena_printf(&arena, "../../%s", entry)), link) != 0)
        unlink(path);
    return NULL;
}

struct pms_error *pms_binaries_cache(const struct pms_binaries *binaries,
                                     struct pms_caching caching)
{
    PMS_SCOPED(pms_arena_release) struct pms_arena arena = {0};
    const char *cache;
    PMS_TRY(pms_cache_folder(&arena, &cache));
    if (!cache)
        return NULL;
    mkdir(cache, S_IRWXU); /* the links in it would reach into private folders */
    /* A cache of another user's, as under sudo, must not be given the kernel's addresses. */
    struct stat status;
    if (stat(cache, &status) == 0 && status.st_uid != geteuid())
        return NULL;
    PMS_FOR_EACH (binary, &binaries->list)
        PMS_TRY(pms_unless_mishap(cache_one(cache, binary, caching)));
    return NULL;
}

void pms_binaries_release(struct pms_binaries *binaries)
{
    PMS_FOR_EACH (binary, &binaries->list)
        if (binary->held_fd)
            close(binary->held_fd);
    pms_vector_release(&binaries->list);
    pms_intern_release(&binaries->keys);
}
