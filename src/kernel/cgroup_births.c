#include "kernel/cgroup_births.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/inotify.h>

#include "base/text.h"

static int compare_folders(const void *left, const void *right)
{
    const struct pms_watched_folder *a = left, *b = right;
    return PMS_COMPARE(a->descriptor, b->descriptor);
}

static const struct pms_watched_folder *find_folder(const struct pms_cgroup_births *births,
                                                    int descriptor)
{
    return births->folders.count
               ? bsearch(&(struct pms_watched_folder){descriptor}, births->folders.items,
                         births->folders.count, sizeof(struct pms_watched_folder), compare_folders)
               : NULL;
}

static struct pms_error *watch(void *owner, const char *name)
{
    struct pms_cgroup_births *births = owner;
    PMS_SCOPED(pms_text_release) struct pms_text path = {0};
    pms_text_printf(&path, "%s/%s", births->root, name);
    PMS_TRY(pms_text_check(&path));
    int descriptor =
        inotify_add_watch(births->fd, pms_text_string(&path), IN_CREATE | IN_DELETE | IN_ONLYDIR);
    if (descriptor < 0 || find_folder(births, descriptor))
        return NULL;
    PMS_TRY(pms_vector_reserve(&births->folders, 1));
    char *kept = PMS_NEED(strdup(name));
    struct pms_watched_folder *place = births->folders.items + births->folders.count++;
    /* Descriptors rise, until they wrap. */
    for (; place > births->folders.items && place[-1].descriptor > descriptor; place--)
        place[0] = place[-1];
    *place = (struct pms_watched_folder){descriptor, kept};
    return NULL;
}

static struct pms_error *watch_below(struct pms_cgroup_births *births, const char *name)
{
    return pms_cgroups_walk(births->root, name, watch, births);
}

/* The kernel keeps the watch of a removed cgroup. NULL stands for every name. */
static void forget(struct pms_cgroup_births *births, const char *name)
{
    size_t kept = 0;
    PMS_FOR_EACH (folder, &births->folders) {
        if (name && !pms_equal(folder->name, name)) {
            births->folders.items[kept++] = *folder;
            continue;
        }
        inotify_rm_watch(births->fd, folder->descriptor);
        free(folder->name);
    }
    births->folders.count = kept;
}

struct pms_error *pms_cgroup_births_open(struct pms_cgroup_births *births)
{
    PMS_SCOPED(pms_arena_release) struct pms_arena arena = {0};
    const char *root;
    PMS_TRY(pms_cgroup_root(&arena, &root));
    births->root = PMS_NEED(strdup(root));
    births->fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (births->fd < 0)
        return pms_error_system(errno, "cannot watch for new cgroups");
    return watch_below(births, "/");
}

static struct pms_error *take_news(struct pms_cgroup_births *births,
                                   const struct inotify_event *news, struct pms_arena *arena,
                                   struct pms_strings *names)
{
    const struct pms_watched_folder *parent = find_folder(births, news->wd);
    const char *name = "/";
    if (news->mask & IN_Q_OVERFLOW)
        forget(births, NULL);
    else if (!parent || !(news->mask & IN_ISDIR) || !news->len)
        return NULL;
    else if (pms_equal(parent->name, "/"))
        name = PMS_NEED(pms_arena_strdup(arena, news->name));
    else
        name = PMS_NEED(pms_arena_printf(arena, "%s/%s", parent->name, news->name));
    if (news->mask & IN_DELETE) {
        forget(births, name);
        return NULL;
    }
    PMS_TRY(watch_below(births, name));
    return pms_vector_push(names, name);
}

struct pms_error *pms_cgroup_births_read(struct pms_cgroup_births *births, struct pms_arena *arena,
                                         struct pms_strings *names)
{
    _Alignas(struct inotify_event) char buffer[16384];
    ssize_t size = read(births->fd, buffer, sizeof(buffer));
    if (size < 0 && errno != EAGAIN && errno != EINTR)
        return pms_error_system(errno, "cannot watch for new cgroups");
    for (ssize_t at = 0; at < size;) {
        const struct inotify_event *news = (const void *)(buffer + at);
        PMS_TRY(take_news(births, news, arena, names));
        at += (ssize_t)(sizeof(*news) + news->len);
    }
    return NULL;
}

void pms_cgroup_births_release(struct pms_cgroup_births *births)
{
    pms_close(&births->fd);
    PMS_FOR_EACH (folder, &births->folders)
        free(folder->name);
    pms_vector_release(&births->folders);
    free(PMS_TAKE(births->root));
}
