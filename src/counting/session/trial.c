/*
 * The kernel accepts a group that would fit on an empty PMU, and then never runs it if the
 * watchdog or a hypervisor holds a counter. So each group of core events is first tried here.
 */
#include <sched.h>

#include "base/clock.h"
#include "counting/session/state.h"

/* Another program's groups take turns with ours every few milliseconds. */
#define PATIENCE (20 * PMS_MILLISECOND)

struct descriptors PMS_VECTOR_OF(int);

struct affinity {
    bool changed;
    cpu_set_t before[PMS_MAX_CPUS / CPU_SETSIZE];
};

static void close_descriptors(struct descriptors *fds)
{
    PMS_FOR_EACH (fd, fds)
        close(*fd);
    pms_vector_release(fds);
}

static void restore_affinity(struct affinity *affinity)
{
    if (affinity->changed)
        sched_setaffinity(0, sizeof(affinity->before), affinity->before);
}

static bool move_to(struct pms_cpuset cpus, struct affinity *affinity)
{
    cpu_set_t wanted[PMS_LENGTH(affinity->before)] = {0};
    PMS_FOR_EACH (cpu, &cpus)
        CPU_SET_S((size_t)*cpu, sizeof(wanted), wanted);
    affinity->changed = sched_getaffinity(0, sizeof(affinity->before), affinity->before) == 0 &&
                        sched_setaffinity(0, sizeof(wanted), wanted) == 0;
    return affinity->changed;
}

/* Members that do not open are left out: the real open explains them. */
static struct pms_error *part_runs(struct pms_session *session, const struct pms_group *group,
                                   const size_t *part_of_member, size_t part, bool *runs)
{
    PMS_SCOPED(close_descriptors) struct descriptors fds = {0};
    struct pms_opener opener = session->opener;
    PMS_TRY(pms_vector_reserve(&fds, group->count));
    for (size_t i = 0; i < group->count; i++) {
        if (part_of_member[i] != part)
            continue;
        const struct pms_encoding *encoding =
            session->strands.items[group->first_member + i].encoding;
        union pms_attr attr;
        pms_attr_init(&attr, encoding);
        attr.fields.disabled = !fds.count;
        attr.fields.pinned = attr.fields.exclusive = false;
        attr.fields.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
        int fd = pms_opener_open(&opener, encoding, &attr, (struct pms_open_site){0, -1, -1},
                                 fds.count ? fds.items[0] : -1);
        if (fd >= 0)
            fds.items[fds.count++] = fd;
    }
    *runs = true;
    if (fds.count < 2 || pms_perf_enable(fds.items[0], true) < 0)
        return NULL;
    /* Splitting in vain costs little, but a user's group must not be refused in vain. */
    uint64_t patience = group->user_group ? PATIENCE : 1;
    struct pms_counter_reading reading;
    while (read(fds.items[0], &reading, sizeof(reading)) == sizeof(reading) && !reading.running) {
        if (reading.enabled >= patience) {
            *runs = false;
            break;
        }
    }
    return NULL;
}

static struct pms_error *split(struct pms_session *session, const struct pms_group *group,
                               size_t *part_of_member)
{
    const struct pms_group_member *members =
        &session->request->plan.members.items[group->first_member];
    for (size_t i = 1; i < group->count; i++)
        part_of_member[i] = members[i].needs_leader ? 0 : PMS_NONE;
    for (size_t i = 1; i < group->count; i++) {
        for (bool runs = members[i].needs_leader; !runs;) {
            part_of_member[i]++;
            PMS_TRY(part_runs(session, group, part_of_member, part_of_member[i], &runs));
        }
    }
    return NULL;
}

struct pms_error *pms_group_try(struct pms_session *session, const struct pms_group *group,
                                size_t *part_of_member)
{
    const struct pms_pmu *pmu = group->pmu;
    if (group->count < 2 || pmu->kind != PMS_PMU_CORE || pmu->absent)
        return NULL;
    const struct pms_pmus *cores;
    PMS_TRY(pms_machine_core_pmus(session->opener.context->machine, &cores));
    PMS_SCOPED(restore_affinity) struct affinity affinity = {0};
    if (cores->count > 1 && !move_to(pmu->cpus, &affinity))
        return NULL;
    bool runs;
    PMS_TRY(part_runs(session, group, part_of_member, 0, &runs));
    if (runs)
        return NULL;
    if (!group->user_group)
        return split(session, group, part_of_member);
    return pms_error_new(PMS_ERROR_LIMIT,
                         "the group %s would never run: %s has too few free counters for its %zu "
                         "events\nmake it smaller, add :W to let it be split, or free the "
                         "watchdog's counter with 'sudo sysctl kernel.nmi_watchdog=0'",
                         group->user_group, pmu->name, group->count);
}
