#include "hardware/tables/store.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/hold.h"
#include "base/new_file.h"
#include "base/parse.h"

#define SOURCES ".sources"
#define INDEX ".index"
#define PARTIAL ".part"

/* The page cache keeps a write in one piece, and a lookup that touches a piece maps all of it. */
enum { WRITE_SIZE = 64 << 10 };

void pms_loaded_index_release(struct pms_loaded_index *loaded)
{
    if (loaded->mapping)
        munmap(loaded->mapping, loaded->mapping_size);
    pms_text_release(&loaded->compiled);
    *loaded = (struct pms_loaded_index){0};
}

struct pms_error *pms_loaded_index_compile(struct pms_loaded_index *loaded, struct pms_draft *draft)
{
    PMS_TRY(pms_draft_compile(draft, &loaded->compiled));
    loaded->added = draft->sources->header.added;
    return pms_index_open(loaded->compiled.bytes, loaded->compiled.length, &loaded->index);
}

struct pms_error *pms_store_added_folder(struct pms_arena *arena, const char **folder)
{
    const char *data = secure_getenv("XDG_DATA_HOME"), *home = secure_getenv("HOME");
    *folder = NULL;
    if (data && *data)
        *folder = PMS_NEED(pms_arena_printf(arena, "%s/pmuscope", data));
    else if (home && *home)
        *folder = PMS_NEED(pms_arena_printf(arena, "%s/.local/share/pmuscope", home));
    return NULL;
}

struct pms_error *pms_store_need_added_folder(struct pms_arena *arena, const char **folder)
{
    PMS_TRY(pms_store_added_folder(arena, folder));
    return *folder ? NULL
                   : pms_error_new(PMS_ERROR_NOT_FOUND,
                                   "there is no place for tables: set XDG_DATA_HOME or HOME");
}

struct pms_error *pms_store_packaged_folders(struct pms_arena *arena, struct pms_strings *folders)
{
    const char *list = secure_getenv("XDG_DATA_DIRS");
    size_t first = folders->count;
    PMS_TRY(pms_split(arena, list && *list ? list : "/usr/local/share:/usr/share", ":", folders));
    for (size_t i = first; i < folders->count; i++)
        folders->items[i] = PMS_NEED(pms_arena_printf(arena, "%s/pmuscope", folders->items[i]));
    return NULL;
}

struct pms_error *pms_store_folders(struct pms_arena *arena, struct pms_strings *folders)
{
    const char *added;
    PMS_TRY(pms_store_added_folder(arena, &added));
    if (added)
        PMS_TRY(pms_vector_push(folders, added));
    return pms_store_packaged_folders(arena, folders);
}

struct pms_error *pms_store_names(struct pms_arena *arena, const char *folder,
                                  struct pms_strings *names)
{
    if (access(folder, R_OK | X_OK) != 0)
        return NULL;
    PMS_SCOPED(pms_vector_release) struct pms_strings files = {0};
    PMS_TRY(
        pms_error_ignore(pms_folder_list(arena, AT_FDCWD, folder, &files), PMS_ERROR_NOT_FOUND));
    size_t first = names->count;
    PMS_FOR_EACH (file, &files) {
        if (!pms_ends_with(*file, SOURCES) && !pms_ends_with(*file, INDEX))
            continue;
        const char *name = PMS_NEED(pms_arena_strndup(arena, *file, strrchr(*file, '.') - *file));
        bool listed = false;
        for (size_t i = first; i < names->count; i++)
            listed |= pms_equal(names->items[i], name);
        if (!listed)
            PMS_TRY(pms_vector_push(names, name));
    }
    return NULL;
}

static struct pms_error *path_of(char path[PATH_MAX], const char *folder, const char *name,
                                 const char *suffix)
{
    if (!*name || *name == '.' || strchr(name, '/') || strlen(name) > PMS_LONGEST_TABLE_NAME)
        return pms_error_new(PMS_ERROR_INVALID,
                             "'%s' cannot name a table: use 1 to %d characters, without a slash or "
                             "a leading dot",
                             name, PMS_LONGEST_TABLE_NAME);
    if (snprintf(path, PATH_MAX, "%s/%s%s", folder, name, suffix) >= PATH_MAX)
        return pms_error_system(ENAMETOOLONG, "cannot use %s", folder);
    return NULL;
}

/* A file being written. It stays locked, which tells it from what a killed import left behind. */
struct partial {
    char target[PATH_MAX];
    int fd;
};

static void partial_release(struct partial *partial)
{
    pms_close(&partial->fd);
}

static struct pms_error *partial_write(struct partial *partial, const char *folder,
                                       const char *name, const char *suffix,
                                       const struct pms_text *contents)
{
    PMS_TRY(path_of(partial->target, folder, name, suffix));
    partial->fd = pms_new_file_open(partial->target, 0666);
    if (partial->fd < 0)
        return pms_error_system(errno, "cannot write %s", partial->target);
    flock(partial->fd, LOCK_EX);
    for (size_t at = 0; at < contents->length; at += WRITE_SIZE)
        PMS_TRY(pms_fd_write(partial->fd, partial->target, contents->bytes + at,
                             PMS_MIN(contents->length - at, WRITE_SIZE)));
    if (fsync(partial->fd) != 0)
        return pms_error_system(errno, "cannot write %s", partial->target);
    return NULL;
}

/* SIGKILL can strike just as a file changes its name. */
static struct pms_error *sweep_partial_files(const char *folder)
{
    PMS_SCOPED(pms_arena_release) struct pms_arena arena = {0};
    PMS_SCOPED(pms_vector_release) struct pms_strings files = {0};
    PMS_TRY(pms_folder_list(&arena, AT_FDCWD, folder, &files));
    PMS_FOR_EACH (file, &files) {
        if (!pms_ends_with(*file, PARTIAL))
            continue;
        const char *path = PMS_NEED(pms_arena_printf(&arena, "%s/%s", folder, *file));
        PMS_CLOSED int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
        if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
            unlink(path);
    }
    return NULL;
}

struct pms_error *pms_store_put(const char *folder, const char *name, struct pms_sources *sources,
                                uint64_t added, const struct pms_text *index)
{
    sources->header.added = added;
    memcpy(sources->pack.bytes, &sources->header, sizeof(sources->header));
    PMS_TRY(sweep_partial_files(folder));
    PMS_SCOPED(partial_release) struct partial new_sources = {.fd = -1};
    PMS_SCOPED(partial_release) struct partial new_index = {.fd = -1};
    PMS_TRY(partial_write(&new_sources, folder, name, SOURCES, &sources->pack));
    PMS_TRY(partial_write(&new_index, folder, name, INDEX, index));
    PMS_HOLD_SIGNALS;
    PMS_TRY(pms_new_file_name(new_sources.fd, new_sources.target));
    return pms_new_file_name(new_index.fd, new_index.target);
}

struct pms_error *pms_store_remove(const char *folder, const char *name)
{
    static const char *const suffixes[] = {INDEX, SOURCES};
    bool found = false;
    for (size_t i = 0; i < PMS_LENGTH(suffixes); i++) {
        char path[PATH_MAX];
        PMS_TRY(path_of(path, folder, name, suffixes[i]));
        if (unlink(path) == 0)
            found = true;
        else if (errno != ENOENT)
            return pms_error_system(errno, "cannot remove %s", path);
    }
    return found ? sweep_partial_files(folder)
                 : pms_error_new(PMS_ERROR_NOT_FOUND, "no added table is named '%s'", name);
}

struct pms_error *pms_store_sources(const char *folder, const char *name,
                                    struct pms_sources *sources)
{
    char path[PATH_MAX];
    PMS_TRY(path_of(path, folder, name, SOURCES));
    PMS_TRY(pms_file_read(AT_FDCWD, path, PMS_MAX_SOURCE_BYTES, &sources->pack));
    return pms_sources_unpack(sources);
}

struct sources_start {
    struct pms_sources_header header;
    char origin[PATH_MAX];
};

/* A package may hold the index alone, so absent or damaged sources are no error. */
static struct pms_error *read_start(const char *path, struct sources_start *start, size_t size,
                                    bool *sound)
{
    PMS_CLOSED int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t got = fd < 0 ? -1 : read(fd, start, size);
    *sound = got >= (ssize_t)sizeof(start->header) &&
             memcmp(start->header.magic, PMS_SOURCES_MAGIC, sizeof(start->header.magic)) == 0;
    if (got < 0 && pms_errno_is_mishap(errno))
        return pms_error_system(errno, "cannot read %s", path);
    return NULL;
}

struct pms_error *pms_store_origin(struct pms_arena *arena, const char *folder, const char *name,
                                   const char **origin)
{
    char path[PATH_MAX];
    struct sources_start start = {0};
    PMS_TRY(path_of(path, folder, name, SOURCES));
    bool kept;
    PMS_TRY(read_start(path, &start, sizeof(start) - 1, &kept));
    *origin = PMS_NEED(pms_arena_strdup(arena, kept ? start.origin : ""));
    return NULL;
}

static struct pms_error *map_index(const char *path, struct pms_loaded_index *loaded)
{
    PMS_CLOSED int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return pms_error_system(errno, "cannot open %s", path);
    if (status.st_size > 0) {
        void *mapping = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
        if (mapping == MAP_FAILED)
            return pms_error_system(errno, "cannot map %s", path);
        loaded->mapping = mapping;
        loaded->mapping_size = status.st_size;
    }
    return pms_index_open(loaded->mapping, loaded->mapping_size, &loaded->index);
}

/* A new index is kept only in this user's folder: root must not leave files in a user's home. */
static bool can_keep_index(const char *folder)
{
    struct stat status;
    return stat(folder, &status) == 0 && status.st_uid == geteuid() && access(folder, W_OK) == 0;
}

static struct pms_error *rebuild(const char *folder, const char *name,
                                 const struct pms_index *built_in, struct pms_loaded_index *loaded)
{
    pms_loaded_index_release(loaded);
    PMS_SCOPED(pms_sources_release) struct pms_sources sources = {0};
    PMS_TRY(pms_store_sources(folder, name, &sources));
    PMS_SCOPED(pms_draft_release) struct pms_draft draft = {&sources, built_in};
    PMS_TRY(pms_draft_read(&draft));
    PMS_TRY(pms_loaded_index_compile(loaded, &draft));
    if (!can_keep_index(folder))
        return NULL;
    PMS_SCOPED(partial_release) struct partial index = {.fd = -1};
    char path[PATH_MAX];
    PMS_TRY(path_of(path, folder, name, SOURCES));
    struct pms_error *unsaved = partial_write(&index, folder, name, INDEX, &loaded->compiled);
    /* An index without sources would bring back a table that was removed meanwhile. */
    if (!unsaved && access(path, F_OK) == 0)
        unsaved = pms_new_file_name(index.fd, index.target);
    pms_error_free(unsaved);
    return NULL;
}

/* Maps the stored index, unless it is stale and has to be made again from the sources. */
static struct pms_error *load_stored(const char *folder, const char *name,
                                     struct pms_loaded_index *loaded, bool *stale)
{
    char path[PATH_MAX];
    struct sources_start start;
    PMS_TRY(path_of(path, folder, name, SOURCES));
    bool has_sources;
    PMS_TRY(read_start(path, &start, sizeof(start.header), &has_sources));
    bool sources_damaged = !has_sources && access(path, F_OK) == 0;
    PMS_TRY(path_of(path, folder, name, INDEX));
    PMS_OWNED(pms_error_free) struct pms_error *error = map_index(path, loaded);
    *stale =
        has_sources ? error || loaded->index.stamp != start.header.stamp : error && sources_damaged;
    /* An older index is worth making anew once, but not at every start. */
    *stale |= has_sources && loaded->index.version != PMS_INDEX_VERSION && can_keep_index(folder);
    loaded->added = has_sources ? start.header.added : 0;
    return *stale ? NULL : PMS_TAKE(error);
}

struct pms_error *pms_store_load(const char *folder, const char *name,
                                 const struct pms_index *built_in, struct pms_loaded_index *loaded)
{
    bool stale;
    PMS_TRY(load_stored(folder, name, loaded, &stale));
    return stale ? rebuild(folder, name, built_in, loaded) : NULL;
}

struct pms_error *pms_store_find_stale(bool *found)
{
    PMS_SCOPED(pms_arena_release) struct pms_arena arena = {0};
    PMS_SCOPED(pms_vector_release) struct pms_strings folders = {0};
    PMS_TRY(pms_store_folders(&arena, &folders));
    *found = false;
    PMS_FOR_EACH (folder, &folders) {
        PMS_SCOPED(pms_vector_release) struct pms_strings names = {0};
        PMS_TRY(pms_store_names(&arena, *folder, &names));
        for (size_t i = 0; i < names.count && !*found; i++) {
            PMS_SCOPED(pms_loaded_index_release) struct pms_loaded_index loaded = {0};
            /* Whoever uses a broken table reports it. */
            pms_error_free(load_stored(*folder, names.items[i], &loaded, found));
        }
    }
    return NULL;
}

struct pms_error *pms_store_load_verified(const char *folder, const char *name,
                                          const struct pms_index *built_in,
                                          struct pms_loaded_index *loaded)
{
    PMS_TRY(pms_store_load(folder, name, built_in, loaded));
    const struct pms_index_header *header = loaded->mapping;
    if (!header || header->check == pms_index_check(header, loaded->mapping_size))
        return NULL;
    return rebuild(folder, name, built_in, loaded);
}
