/* A target's threads, CPUs and cgroups, looked up on the host. */
#pragma once

#include <pmuscope/session.h>

#include "base/map.h"
#include "hardware/context/context.h"
#include "kernel/procfs.h"

struct pms_watched_thread {
    pid_t process, id;
    const char *name; /* only where counts are split by thread */
};

struct pms_cgroup {
    const char *name; /* below the cgroup root */
    int fd;
};

/* A zeroed one can be released. */
struct pms_watched {
    PMS_VECTOR(struct pms_watched_thread) threads; /* empty when whole CPUs are watched */
    struct pms_cpuset cpus;                        /* the chosen ones, or all that are online */
    bool cpus_chosen;
    bool whole_processes, names_threads;
    struct pms_task_ids processes, lone_threads; /* the running ones that the target names */
    struct pms_map descendants; /* by id: those that were added to `processes` for their ancestor */
    bool needs_attach;          /* those pass their events on, so pms_attach() must open them */
    bool restless;              /* they started others during the attach */
    pid_t last_task_id;         /* on the whole machine, as the attach began */
    const char *doubt;          /* a note, if the attach may have missed threads */
    const char *cgroup_root;
    PMS_VECTOR(struct pms_cgroup) cgroups;
    struct pms_arena arena;
};

PMS_MUST_USE struct pms_error *pms_watched_find(struct pms_context *context,
                                                const struct pms_target *target,
                                                struct pms_watched *watched);

/* Adds the running descendants of the named processes, but for those that are refused or too many.
 */
PMS_MUST_USE struct pms_error *pms_watched_add_descendants(struct pms_watched *watched,
                                                           size_t most_threads, size_t *left_out);

/* A search for descendants reads all of /proc, and that of its ancestor covers this process. */
static inline bool pms_watched_is_descendant(const struct pms_watched *watched, pid_t process)
{
    return pms_map_get(&watched->descendants, (uint64_t)process) != PMS_NONE;
}

PMS_MUST_USE struct pms_error *pms_watched_add_thread(struct pms_watched *watched, pid_t process,
                                                      pid_t id);

/* Finds or adds the cgroup of this exact name. "" stands for no cgroup, and has no name or fd. */
PMS_MUST_USE struct pms_error *pms_watched_add_cgroup(struct pms_watched *watched, const char *name,
                                                      size_t *index);

/* Whether any of the threads still runs. */
bool pms_watched_alive(const struct pms_watched *watched);

void pms_watched_release(struct pms_watched *watched);
