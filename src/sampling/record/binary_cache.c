#include "sampling/record/binary_cache.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/new_file.h"
#include "sampling/perfdata/layout.h"
#include "sampling/symbols/cache.h"
#include "sampling/symbols/elf_file.h"
#include "sampling/symbols/listings.h"
#include "sampling/symbols/optional.h"

/* One file of the cache. It lies in a folder named for its path and id, to which a link leads. */
struct entry {
    struct pms_arena arena;
    const char *relative_folder, *folder, *path, *link;
    const char *current; /* the path through the link, which may lead to another copy */
};

static void release_entry(struct entry *entry)
{
    pms_arena_release(&entry->arena);
}

static struct pms_error *name_entry(struct entry *entry, const char *cache, const char *path,
                                    const struct pms_build_id *id, const char *leaf)
{
    struct pms_arena *arena = &entry->arena;
    entry->relative_folder = PMS_NEED(
        pms_arena_printf(arena, "%s/%s", path + (*path == '/'), pms_build_id_text(id).hex));
    entry->folder = PMS_NEED(pms_arena_printf(arena, "%s/%s", cache, entry->relative_folder));
    entry->path = PMS_NEED(pms_arena_printf(arena, "%s%s", entry->folder, leaf));
    entry->link = PMS_NEED(pms_build_id_path(arena, cache, id, ""));
    entry->current = PMS_NEED(pms_build_id_path(arena, cache, id, leaf));
    return NULL;
}

static struct pms_error *link_entry(struct entry *entry)
{
    const char *link = entry->link;
    PMS_TRY(pms_folder_create(
        AT_FDCWD,
        PMS_NEED(pms_arena_strndup(&entry->arena, link, (size_t)(basename(link) - link - 1)))));
    const char *target =
        PMS_NEED(pms_arena_printf(&entry->arena, "../../%s", entry->relative_folder));
    unlink(link);
    if (symlink(target, link) != 0)
        unlink(entry->path);
    return NULL;
}

/* The file appears whole or not at all, and only its owner can read it. */
static struct pms_error *store_bytes(struct entry *entry, const void *bytes, size_t size)
{
    PMS_TRY(pms_folder_create(AT_FDCWD, entry->folder));
    PMS_CLOSED int fd = pms_new_file_open(entry->path, S_IRUSR | S_IWUSR);
    PMS_OWNED(pms_error_free)
    struct pms_error *unstored =
        pms_fd_write(fd, entry->path, bytes, size) ?: pms_new_file_name(fd, entry->path);
    if (!unstored)
        return link_entry(entry);
    rmdir(entry->folder);
    return NULL;
}

struct pms_error *pms_binary_cache_open(struct pms_arena *arena, const char **folder)
{
    PMS_TRY(pms_cache_folder(arena, folder));
    if (!*folder)
        return NULL;
    mkdir(*folder, S_IRWXU); /* the links in it would reach into private folders */
    /* A cache of another user's, as under sudo, must not be given the kernel's addresses. */
    struct stat status;
    if (stat(*folder, &status) == 0 && status.st_uid != geteuid())
        *folder = NULL;
    return NULL;
}

/* An entry that perf linked may have been overwritten since, or be about to be. */
static bool serves(const struct entry *entry, const struct pms_cached_file *file)
{
    struct stat cached, mapped;
    if (stat(entry->current, &cached) != 0 || fstat(file->fd, &mapped) != 0)
        return false;
    if (cached.st_dev == mapped.st_dev && cached.st_ino == mapped.st_ino)
        return file->way != PMS_CACHE_BY_COPY;
    if (cached.st_size < mapped.st_size ||
        (cached.st_size == mapped.st_size && cached.st_nlink > 1 && file->way == PMS_CACHE_BY_COPY))
        return false;
    PMS_OWNED(elf_end) Elf *elf = pms_elf_open(entry->current);
    struct pms_build_id id = pms_elf_build_id(elf);
    return id.size ? pms_build_id_equal(&id, &file->id) : elf != NULL;
}

static struct pms_error *store_file(const char *folder, const struct pms_cached_file *file)
{
    PMS_SCOPED(release_entry) struct entry entry = {0};
    PMS_TRY(name_entry(&entry, folder, file->path, &file->id, "/elf"));
    if (serves(&entry, file))
        return NULL;
    if (file->way != PMS_CACHE_BY_COPY) {
        const char *source = PMS_NEED(pms_arena_printf(&entry.arena, "/proc/self/fd/%d", file->fd));
        PMS_TRY(pms_folder_create(AT_FDCWD, entry.folder));
        unlink(entry.path);
        if (linkat(AT_FDCWD, source, AT_FDCWD, entry.path, AT_SYMLINK_FOLLOW) == 0)
            return link_entry(&entry);
        rmdir(entry.folder);
    }
    PMS_OWNED(elf_end)
    Elf *elf = file->way == PMS_CACHE_BY_LINK
                   ? NULL
                   : pms_elf_from_fd(fcntl(file->fd, F_DUPFD_CLOEXEC, 0), false);
    size_t size;
    const char *bytes = elf_rawfile(elf, &size);
    return bytes ? store_bytes(&entry, bytes, size) : NULL;
}

struct pms_error *pms_binary_cache_file(const char *folder, const struct pms_cached_file *file)
{
    return pms_unless_mishap(store_file(folder, file));
}

struct pms_error *pms_binary_cache_vdso(const char *folder, const struct pms_build_id *id)
{
    PMS_SCOPED(release_entry) struct entry entry = {0};
    PMS_TRY(name_entry(&entry, folder, PMS_VDSO_NAME, id, "/vdso"));
    size_t size;
    const void *image = pms_vdso_image(&size);
    return access(entry.current, F_OK) == 0 ? NULL
                                            : pms_unless_mishap(store_bytes(&entry, image, size));
}

struct pms_error *pms_binary_cache_kallsyms(const char *folder, const struct pms_build_id *id)
{
    PMS_SCOPED(release_entry) struct entry entry = {0};
    PMS_TRY(name_entry(&entry, folder, PMS_KERNEL_NAME, id, "/kallsyms"));
    PMS_SCOPED(pms_text_release) struct pms_text symbols = {0};
    if (access(entry.current, F_OK) != 0)
        PMS_TRY(pms_read_listing("/proc/kallsyms", &symbols));
    return symbols.length ? pms_unless_mishap(store_bytes(&entry, symbols.bytes, symbols.length))
                          : NULL;
}
