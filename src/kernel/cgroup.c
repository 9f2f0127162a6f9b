#include "kernel/cgroup.h"

#include <errno.h>
#include <mntent.h>
#include <regex.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/intern.h"
#include "base/parse.h"

PMS_DEFINE_OWNED(FILE, endmntent)

struct search {
    struct pms_arena *arena;
    int root;
    const char *top;
    const regex_t *pattern;
    struct pms_intern seen;
    struct pms_strings *names;
    bool matched;
};

struct pms_error *pms_cgroup_root(struct pms_arena *arena, const char **root)
{
    PMS_OWNED(endmntent) FILE *mounts = setmntent("/proc/mounts", "re");
    if (!mounts)
        return pms_error_system(errno, "cannot read /proc/mounts");
    *root = NULL;
    struct mntent mount;
    for (char line[4096]; getmntent_r(mounts, &mount, line, sizeof(line));) {
        /* A version 1 hierarchy takes the controller away from the unified one. */
        bool claims = pms_equal(mount.mnt_type, "cgroup") && hasmntopt(&mount, "perf_event");
        if (claims || (!*root && pms_equal(mount.mnt_type, "cgroup2")))
            *root = PMS_NEED(pms_arena_strdup(arena, mount.mnt_dir));
        if (claims)
            break;
    }
    if (!*root)
        return pms_error_new(PMS_ERROR_UNSUPPORTED,
                             "no cgroup hierarchy with perf_event is mounted");
    return NULL;
}

const char *pms_cgroup_below(const char *root, const char *name)
{
    size_t length = strlen(root);
    return strncmp(name, root, length) == 0 && name[length] == '/' ? name + length + 1 : name;
}

static struct pms_error *keep(struct search *search, const char *name)
{
    size_t known = search->seen.entries.count, id;
    search->matched = true;
    PMS_TRY(pms_intern_add(&search->seen, name, strlen(name), &id));
    if (id < known)
        return NULL;
    return pms_vector_push(search->names, PMS_NEED(pms_arena_strdup(search->arena, name)));
}

static struct pms_error *keep_if_matching(void *owner, const char *name)
{
    struct search *search = owner;
    return regexec(search->pattern, name, 0, NULL, 0) == 0 ? keep(search, name) : NULL;
}

static struct pms_error *walk(int root, const char *path, unsigned depth, pms_cgroup_visitor *visit,
                              void *owner)
{
    bool is_root = pms_equal(path, "/");
    if (depth > PMS_DEEPEST_CGROUP)
        return pms_error_new(PMS_ERROR_LIMIT, "cgroups nest deeper than %d", PMS_DEEPEST_CGROUP);
    PMS_OWNED(closedir) DIR *folder = pms_folder_open(root, is_root ? "." : path);
    if (!folder)
        return errno == ENOENT || errno == EACCES
                   ? NULL
                   : pms_error_system(errno, "cannot read cgroup %s", path);
    PMS_TRY(visit(owner, path));
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (entry->d_type != DT_DIR || pms_equal(entry->d_name, ".") ||
            pms_equal(entry->d_name, ".."))
            continue;
        PMS_SCOPED(pms_text_release) struct pms_text below = {0};
        pms_text_printf(&below, "%s%s%s", is_root ? "" : path, is_root ? "" : "/", entry->d_name);
        PMS_TRY(pms_text_check(&below));
        PMS_TRY(walk(root, pms_text_string(&below), depth + 1, visit, owner));
    }
    return NULL;
}

struct pms_error *pms_cgroups_walk(const char *root, const char *top, pms_cgroup_visitor *visit,
                                   void *owner)
{
    PMS_CLOSED int fd = open(root, O_DIRECTORY | O_CLOEXEC);
    return fd < 0 ? pms_error_system(errno, "cannot open %s", root)
                  : walk(fd, top, 0, visit, owner);
}

static struct pms_error *match_one(struct search *search, const char *pattern)
{
    const char *relative = pattern + strspn(pattern, "/");
    struct stat status;
    if (!*relative || (fstatat(search->root, relative, &status, 0) == 0 && S_ISDIR(status.st_mode)))
        return keep(search, *relative ? relative : "/");
    if (!strpbrk(relative, "{}[]()|*+?^$"))
        return NULL;
    regex_t compiled;
    if (regcomp(&compiled, relative, REG_EXTENDED | REG_NOSUB) != 0)
        return pms_error_new(PMS_ERROR_INVALID, "'%s' is neither a cgroup nor a regular expression",
                             pattern);
    search->pattern = &compiled;
    struct pms_error *error = walk(search->root, search->top, 0, keep_if_matching, search);
    search->pattern = NULL;
    regfree(&compiled);
    return error;
}

static void release_search(struct search *search)
{
    pms_close(&search->root);
    pms_intern_release(&search->seen);
}

static struct pms_error *match_all(struct pms_arena *arena, const char *patterns, const char *top,
                                   bool required, struct pms_strings *names)
{
    const char *root;
    PMS_TRY(pms_cgroup_root(arena, &root));
    PMS_SCOPED(release_search)
    struct search search = {arena, open(root, O_DIRECTORY | O_CLOEXEC), top, .names = names};
    if (search.root < 0)
        return pms_error_system(errno, "cannot open %s", root);
    PMS_SCOPED(pms_vector_release) struct pms_strings list = {0};
    PMS_TRY(pms_split(arena, patterns, ",", &list));
    if (!list.count)
        return pms_error_new(PMS_ERROR_INVALID, "the list of cgroups is empty");
    PMS_FOR_EACH (pattern, &list) {
        search.matched = false;
        PMS_TRY(match_one(&search, pms_cgroup_below(root, *pattern)));
        if (required && !search.matched)
            return pms_error_new(PMS_ERROR_NOT_FOUND, "no cgroup below %s matches '%s'", root,
                                 *pattern);
    }
    return NULL;
}

struct pms_error *pms_cgroups_match(struct pms_arena *arena, const char *patterns, bool required,
                                    struct pms_strings *names)
{
    return match_all(arena, patterns, "/", required, names);
}

struct pms_error *pms_cgroups_match_below(struct pms_arena *arena, const char *patterns,
                                          const char *top, struct pms_strings *names)
{
    return match_all(arena, patterns, top, false, names);
}

double pms_cgroup_cpu_seconds(int fd)
{
    static const char key[] = "usage_usec ";
    char text[64] = "";
    PMS_CLOSED int file = openat(fd, "cpu.stat", O_RDONLY | O_CLOEXEC);
    if (file < 0 || read(file, text, sizeof(text) - 1) < 0 || !pms_starts_with(text, key))
        return PMS_NO_VALUE;
    return (double)strtoull(text + strlen(key), NULL, 10) / 1e6;
}
