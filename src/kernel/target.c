#include "kernel/target.h"

#include <errno.h>
#include <limits.h>

#include "base/file.h"
#include "base/map.h"
#include "base/parse.h"
#include "kernel/cgroup.h"
#include "kernel/marks.h"

static bool parse_id(const char *text, pid_t *id)
{
    uint64_t number;
    if (!pms_parse_unsigned(text, &number) || number == 0 || number > INT_MAX)
        return false;
    *id = (pid_t)number;
    return true;
}

struct pms_error *pms_watched_add_thread(struct pms_watched *watched, pid_t process, pid_t id)
{
    struct pms_task_status status = {"ended"};
    if (watched->names_threads && !pms_task_status(process, id, &status) &&
        pms_errno_is_mishap(errno))
        return pms_error_system(errno, "cannot look at thread %d", id);
    const char *name =
        watched->names_threads ? PMS_NEED(pms_arena_strdup(&watched->arena, status.name)) : NULL;
    return pms_vector_push(&watched->threads, (struct pms_watched_thread){process, id, name});
}

/* A thread that is named twice is watched once. */
static struct pms_error *add_thread(struct pms_watched *watched, struct pms_map *seen,
                                    pid_t process, pid_t id)
{
    if (pms_map_get(seen, (uint64_t)id) != PMS_NONE)
        return NULL;
    PMS_TRY(pms_map_put(seen, (uint64_t)id, 0));
    return pms_watched_add_thread(watched, process, id);
}

static struct pms_error *add_process(struct pms_watched *watched, struct pms_map *seen,
                                     pid_t process)
{
    PMS_SCOPED(pms_vector_release) struct pms_task_ids ids = {0};
    PMS_TRY(pms_process_threads(process, &ids));
    PMS_FOR_EACH (id, &ids)
        PMS_TRY(add_thread(watched, seen, process, *id));
    return NULL;
}

static struct pms_error *add_listed(struct pms_watched *watched, struct pms_map *seen,
                                    const char *list, bool whole)
{
    const char *noun = whole ? "process" : "thread";
    PMS_SCOPED(pms_vector_release) struct pms_strings names = {0};
    PMS_TRY(pms_split(&watched->arena, list, ", \n", &names));
    if (!names.count)
        return pms_error_new(PMS_ERROR_INVALID, "the list of %s ids is empty", noun);
    PMS_FOR_EACH (name, &names) {
        pid_t id, process;
        const char *group;
        if (!parse_id(*name, &id))
            return pms_error_new(PMS_ERROR_INVALID, "'%s' is not a %s id", *name, noun);
        PMS_TRY(pms_task_field(&watched->arena, id, "Tgid:", &group));
        if (!group || !parse_id(group, &process))
            return pms_error_new(PMS_ERROR_NOT_FOUND, "there is no %s %d", noun, id);
        PMS_TRY(whole ? pms_vector_push(&watched->processes, process)
                      : pms_vector_push(&watched->lone_threads, id));
        PMS_TRY(whole ? add_process(watched, seen, process)
                      : add_thread(watched, seen, process, id));
    }
    if (!watched->threads.count)
        return pms_error_new(PMS_ERROR_NOT_FOUND, "%s %s has ended", noun, list);
    return NULL;
}

/* A process's first thread may have ended before the others. Gives 0 or a negative errno. */
static int try_watching(const struct pms_task_ids *threads)
{
    int result = -ESRCH;
    for (size_t i = 0; i < threads->count && result == -ESRCH; i++) {
        PMS_CLOSED int anchor = pms_anchor_open(threads->items[i]);
        result = PMS_MIN(anchor, 0);
    }
    return result;
}

static struct pms_error *add_descendant(struct pms_watched *watched, struct pms_map *seen,
                                        pid_t process, size_t most_threads, size_t *left_out)
{
    PMS_SCOPED(pms_vector_release) struct pms_task_ids threads = {0};
    PMS_TRY(pms_process_threads(process, &threads));
    int refusal = try_watching(&threads);
    if (refusal || watched->threads.count + threads.count > most_threads) {
        *left_out += refusal != -ESRCH;
        return NULL;
    }
    PMS_TRY(pms_vector_push(&watched->processes, process));
    PMS_TRY(pms_map_put(&watched->descendants, (uint64_t)process, 0));
    PMS_FOR_EACH (thread, &threads)
        PMS_TRY(add_thread(watched, seen, process, *thread));
    return NULL;
}

struct pms_error *pms_watched_add_descendants(struct pms_watched *watched, size_t most_threads,
                                              size_t *left_out)
{
    PMS_SCOPED(pms_vector_release) struct pms_processes found = {0};
    PMS_SCOPED(pms_map_release) struct pms_map seen = {0};
    PMS_FOR_EACH (thread, &watched->threads)
        PMS_TRY(pms_map_put(&seen, (uint64_t)thread->id, 0));
    PMS_FOR_EACH (process, &watched->processes)
        PMS_TRY(pms_process_descendants(*process, &found));
    /* Where our own shell is named, the rest of our pipeline would wait for us, and we for it. */
    bool includes_us = false;
    PMS_FOR_EACH (process, &found)
        includes_us |= process->id == getpid();
    *left_out = 0;
    PMS_FOR_EACH (process, &found)
        if (pms_map_get(&seen, (uint64_t)process->id) == PMS_NONE &&
            !(includes_us && (getpgid(process->id) == getpgrp() || process->parent == getpid())))
            PMS_TRY(add_descendant(watched, &seen, process->id, most_threads, left_out));
    return NULL;
}

static struct pms_error *add_every_process(struct pms_watched *watched, struct pms_map *seen)
{
    PMS_SCOPED(pms_vector_release) struct pms_task_ids ids = {0};
    PMS_TRY(pms_all_processes(&ids));
    PMS_FOR_EACH (id, &ids)
        PMS_TRY(add_process(watched, seen, *id));
    return NULL;
}

static struct pms_error *find_threads(const struct pms_target *target, struct pms_watched *watched)
{
    PMS_SCOPED(pms_map_release) struct pms_map seen = {0};
    bool listed = target->processes || target->threads;
    bool cpu_wide = target->all_cpus || target->cpus || target->cgroups;
    if (listed && cpu_wide)
        return pms_error_new(PMS_ERROR_INVALID,
                             "watch either processes and threads, or CPUs and cgroups, not both");
    watched->whole_processes = target->processes || (!listed && target->child);
    watched->names_threads = target->scope == PMS_SCOPE_THREAD;
    watched->needs_attach = listed && !target->no_inherit;
    if (target->processes)
        PMS_TRY(add_listed(watched, &seen, target->processes, true));
    if (target->threads)
        PMS_TRY(add_listed(watched, &seen, target->threads, false));
    if (cpu_wide && target->scope == PMS_SCOPE_THREAD) {
        if (target->cpus || target->cgroups)
            return pms_error_new(PMS_ERROR_INVALID,
                                 "counts of chosen CPUs or cgroups cannot be split by thread");
        return add_every_process(watched, &seen);
    }
    if (listed || cpu_wide)
        return NULL;
    struct pms_watched_thread only = {target->child, target->child, "command"};
    if (!target->child)
        only = (struct pms_watched_thread){getpid(), gettid(), program_invocation_short_name};
    return pms_vector_push(&watched->threads, only);
}

static struct pms_error *find_cpus(struct pms_context *context, const char *chosen,
                                   struct pms_watched *watched)
{
    struct pms_cpuset online;
    PMS_TRY(pms_machine_online_cpus(context->machine, &online));
    watched->cpus = online;
    watched->cpus_chosen = chosen;
    if (!chosen)
        return NULL;
    PMS_TRY(pms_cpuset_parse(&watched->arena, chosen, &watched->cpus));
    if (!watched->cpus.count)
        return pms_error_new(PMS_ERROR_INVALID, "the list of CPUs is empty");
    PMS_FOR_EACH (cpu, &watched->cpus) {
        if (pms_cpuset_has(online, *cpu))
            continue;
        PMS_SCOPED(pms_text_release) struct pms_text list = {0};
        pms_cpuset_format(online, &list);
        return pms_error_new(PMS_ERROR_NOT_FOUND, "CPU %d is not online; these are: %s", *cpu,
                             pms_text_string(&list));
    }
    return NULL;
}

static struct pms_error *open_cgroup(struct pms_watched *watched, const char *name)
{
    PMS_TRY(pms_vector_reserve(&watched->cgroups, 1));
    struct pms_cgroup cgroup = {NULL, -1};
    if (*name) {
        if (!watched->cgroup_root)
            PMS_TRY(pms_cgroup_root(&watched->arena, &watched->cgroup_root));
        cgroup.name = PMS_NEED(pms_arena_strdup(&watched->arena, name));
        const char *path = PMS_NEED(pms_arena_printf(&watched->arena, "%s/%s", watched->cgroup_root,
                                                     pms_cgroup_below(watched->cgroup_root, name)));
        cgroup.fd = open(path, O_DIRECTORY | O_CLOEXEC);
        if (cgroup.fd < 0)
            return pms_error_system(errno, "cannot open the cgroup %s", path);
    }
    watched->cgroups.items[watched->cgroups.count++] = cgroup;
    return NULL;
}

struct pms_error *pms_watched_add_cgroup(struct pms_watched *watched, const char *name,
                                         size_t *index)
{
    for (*index = 0; *index < watched->cgroups.count; ++*index) {
        const char *known = watched->cgroups.items[*index].name;
        if (pms_equal(known ? known : "", name))
            return NULL;
    }
    return open_cgroup(watched, name);
}

struct pms_error *pms_watched_find(struct pms_context *context, const struct pms_target *target,
                                   struct pms_watched *watched)
{
    if (!pms_machine_is_host(context->machine))
        return pms_error_new(PMS_ERROR_INVALID, "a snapshot of a machine cannot be measured");
    PMS_TRY(find_threads(target, watched));
    PMS_TRY(find_cpus(context, target->cpus, watched));
    PMS_SCOPED(pms_vector_release) struct pms_strings names = {0};
    if (target->cgroups)
        PMS_TRY(pms_cgroups_match(&watched->arena, target->cgroups, true, &names));
    PMS_FOR_EACH (name, &names)
        PMS_TRY(open_cgroup(watched, *name));
    return NULL;
}

bool pms_watched_alive(const struct pms_watched *watched)
{
    struct pms_task_status status;
    PMS_FOR_EACH (thread, &watched->threads)
        if (pms_task_status(thread->process, watched->whole_processes ? 0 : thread->id, &status)
                ? !status.ended
                : pms_errno_is_mishap(errno))
            return true;
    return false;
}

void pms_watched_release(struct pms_watched *watched)
{
    PMS_FOR_EACH (cgroup, &watched->cgroups)
        pms_close(&cgroup->fd);
    pms_vector_release(&watched->cgroups);
    pms_vector_release(&watched->threads);
    pms_vector_release(&watched->processes);
    pms_map_release(&watched->descendants);
    pms_vector_release(&watched->lone_threads);
    pms_arena_release(&watched->arena);
    *watched = (struct pms_watched){0};
}
