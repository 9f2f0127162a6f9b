#include "sampling/record/open.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "kernel/attach.h"
#include "kernel/opener.h"
#include "kernel/trial_group.h"
#include "sampling/perfdata/layout.h"
#include "sampling/record/recorder.h"
#include "sampling/record/trace_attributes.h"
#include "sampling/record/wait_samplers.h"

/* Returns an errno. */
static int probe(struct perf_event_attr wanted)
{
    union pms_attr attr = {wanted};
    attr.fields.type = PERF_TYPE_SOFTWARE;
    attr.fields.config = PERF_COUNT_SW_DUMMY;
    attr.fields.size = sizeof(attr);
    attr.fields.disabled = attr.fields.exclude_kernel = 1;
    PMS_CLOSED int fd = pms_perf_open(&attr, (struct pms_open_site){0, -1, -1}, -1);
    return fd < 0 ? -fd : 0;
}

bool pms_can_sample_fields(uint64_t fields)
{
    return probe((struct perf_event_attr){.sample_type = fields}) == 0;
}

/* Leaves out the refinements that this kernel predates. */
static void fit_to_kernel(struct pms_selection *selection)
{
    bool counts_lost = probe((struct perf_event_attr){.read_format = PMS_FORMAT_LOST}) != EINVAL;
    bool has_build_ids = counts_lost || probe((struct perf_event_attr){.build_id = 1}) != EINVAL;
    bool has_ksymbols = has_build_ids || probe((struct perf_event_attr){.ksymbol = 1}) != EINVAL;
    bool splits_weight =
        !(selection->sampling.fields & PERF_SAMPLE_WEIGHT_STRUCT) ||
        probe((struct perf_event_attr){.sample_type = PERF_SAMPLE_WEIGHT_STRUCT}) != EINVAL;
    PMS_FOR_EACH (sampler, &selection->samplers) {
        struct perf_event_attr *attr = &sampler->attr.fields;
        attr->read_format |= PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
                             PERF_FORMAT_ID | (counts_lost ? PMS_FORMAT_LOST : 0);
        attr->build_id &= has_build_ids;
        attr->ksymbol &= has_ksymbols;
        if (!splits_weight && attr->sample_type & PERF_SAMPLE_WEIGHT_STRUCT)
            attr->sample_type ^= PERF_SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_WEIGHT;
    }
}

/* On a machine with two core types, the watched CPUs may all be of one. */
static struct pms_error *restrict_to_cpus(struct pms_selection *selection, struct pms_cpuset cpus)
{
    const char *first_name = selection->samplers.items[0].name;
    size_t kept = 0;
    for (size_t i = 0; i < selection->samplers.count; i++) {
        struct pms_sampler sampler = selection->samplers.items[i];
        PMS_TRY(pms_cpuset_intersect(&selection->arena, sampler.cpus.count ? sampler.cpus : cpus,
                                     cpus, &sampler.cpus));
        sampler.leader -= i - kept;
        if (sampler.cpus.count)
            selection->samplers.items[kept++] = sampler;
        else
            PMS_TRY(pms_selection_note(
                selection, pms_arena_printf(&selection->arena,
                                            "%s is not sampled: it runs on none of the chosen CPUs",
                                            sampler.name)));
    }
    selection->samplers.count = kept;
    return kept
               ? NULL
               : pms_error_new(PMS_ERROR_INVALID, "%s runs on none of the chosen CPUs", first_name);
}

/* Each cgroup gets its own copy of the events; with several, they are named EVENT@CGROUP. */
static struct pms_error *repeat_for_cgroups(struct pms_selection *selection,
                                            const struct pms_watched *watched)
{
    const struct pms_sampler *trace = pms_selection_trace(selection);
    if (trace && watched->cgroups.count > 1)
        return pms_error_new(PMS_ERROR_UNSUPPORTED,
                             "cannot sample %s in several cgroups: its PMU takes one event at a "
                             "time; name one cgroup that holds the others",
                             trace->name);
    size_t count = selection->samplers.count;
    for (size_t i = count; i < count * watched->cgroups.count; i++) {
        struct pms_sampler copy = selection->samplers.items[i - count];
        copy.leader += count;
        PMS_TRY(pms_vector_push(&selection->samplers, copy));
    }
    for (size_t i = 0; i < count * watched->cgroups.count; i++) {
        struct pms_sampler *sampler = &selection->samplers.items[i];
        const struct pms_cgroup *cgroup = &watched->cgroups.items[i / count];
        sampler->cgroup_fd = cgroup->fd;
        if (watched->cgroups.count > 1)
            sampler->name =
                PMS_NEED(pms_arena_printf(&selection->arena, "%s@%s", sampler->name, cgroup->name));
    }
    return NULL;
}

/*
 * Mappings must be reported from every CPU, from every thread and from the very start. Where no
 * event can do that, one that counts nothing is added.
 */
static struct pms_error *choose_tracker(struct pms_selection *selection, struct pms_opened *opened,
                                        bool delayed)
{
    struct pms_cpuset online;
    PMS_TRY(pms_machine_online_cpus(selection->events.context->machine, &online));
    /* The first event will not do where it gives way to its twin at times. */
    size_t steady = pms_steady_switch_sampler(selection);
    opened->tracker =
        selection->samplers.items[0].busy_frequency && steady != PMS_NONE ? steady : 0;
    const struct pms_sampler *first = &selection->samplers.items[opened->tracker];
    bool traces = pms_selection_trace(selection);
    if (delayed || traces || !opened->watched.threads.count || first->cpus.count != online.count ||
        first->attr.fields.pinned || first->busy_frequency ||
        (first->attr.fields.sample_type & PERF_SAMPLE_READ &&
         pms_selection_group_size(selection, 0) < selection->samplers.count)) {
        PMS_TRY(pms_events_parse(&selection->events, "dummy:u"));
        const struct pms_event *event = pms_vector_last(&selection->events.events);
        opened->tracker = selection->samplers.count;
        struct pms_sampler dummy = {event->name, event->encodings, .leader = opened->tracker,
                                    .cpus = online, .cgroup_fd = -1};
        pms_attr_init(&dummy.attr, dummy.encoding);
        dummy.attr.fields.sample_type =
            PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
        dummy.attr.fields.sample_period = dummy.attr.fields.sample_id_all = 1;
        /* Events that share a buffer must share their clock. */
        dummy.attr.fields.use_clockid = selection->sampling.has_clock;
        dummy.attr.fields.clockid = selection->sampling.clock;
        PMS_TRY(pms_vector_push(&selection->samplers, dummy));
    }
    const struct pms_sampling *sampling = &selection->sampling;
    struct perf_event_attr *attr = &selection->samplers.items[opened->tracker].attr.fields;
    attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = 1;
    attr->build_id = attr->ksymbol = 1;
    /* A trace names its threads only for a privileged user, and only on some kernels. */
    attr->context_switch = sampling->switches || traces;
    /* perf finds unwind tables through the data mappings. */
    attr->mmap_data = traces || sampling->fields & PERF_SAMPLE_ADDR ||
                      sampling->call_graph == PMS_CALL_GRAPH_DWARF;
    return NULL;
}

static struct pms_error *fit_to_target(struct pms_selection *selection,
                                       const struct pms_target *target,
                                       const struct pms_opened *opened, bool delayed)
{
    for (size_t i = 0; i < selection->samplers.count; i++) {
        struct pms_sampler *sampler = &selection->samplers.items[i];
        struct perf_event_attr *attr = &sampler->attr.fields;
        if (selection->samplers.count > 1)
            attr->sample_type |= PERF_SAMPLE_IDENTIFIER;
        attr->disabled = sampler->leader == i;
        attr->enable_on_exec = attr->disabled && target->child &&
                               pms_opened_starts_on(opened, sampler->duty) &&
                               (!delayed || i == opened->tracker);
        attr->inherit = opened->watched.threads.count && !target->no_inherit;
        if (attr->inherit && attr->sample_type & PERF_SAMPLE_READ) {
            attr->inherit = 0;
            PMS_TRY(pms_selection_note(selection,
                                       "with :S, threads and processes that start later are not "
                                       "sampled; to include them, sample the CPUs with -a"));
        }
    }
    return NULL;
}

/* An event that may yet be closed again, while threads are being found. */
struct tentative {
    int fd, cpu;
    size_t sampler, thread;
    enum pms_sampler_duty duty;
    uint64_t id;
};

struct opening {
    struct pms_selection *selection;
    struct pms_opened *opened;
    struct pms_opener opener;
    PMS_VECTOR(struct tentative) events;
    struct pms_indexes first_of_thread;
    size_t
        carrier; /* the sampler that others ride along with, which is opened first; or PMS_NONE */
};

/* Newer kernels refuse their own call chains to a user, even where only user space is sampled. */
static int open_attr(struct opening *opening, const struct pms_sampler *sampler,
                     union pms_attr *attr, struct pms_open_site site, int leader)
{
    union pms_attr asked = *attr;
    struct pms_encoding encoding = *sampler->encoding;
    encoding.modifiers.levels_given |=
        opening->selection->sampling.only_kernel ||
        (sampler->forwarded && sampler->forwarded->modifiers.lacks_levels);
    int fd = pms_opener_open(&opening->opener, &encoding, attr, site, leader);
    if (fd != -EACCES || !(asked.fields.sample_type & PERF_SAMPLE_CALLCHAIN))
        return fd;
    *attr = asked;
    attr->fields.exclude_callchain_kernel = 1;
    return pms_opener_open(&opening->opener, &encoding, attr, site, leader);
}

/* Whether the event opens once `attr` has had something taken out. */
static bool opens_as(struct opening *opening, const struct pms_sampler *sampler,
                     union pms_attr attr, struct pms_open_site site, int leader)
{
    PMS_CLOSED int fd = open_attr(opening, sampler, &attr, site, leader);
    return fd >= 0;
}

/* Finds which request the kernel minds by dropping one after another. NULL if it is none of them.
 */
static const char *find_objection(struct opening *opening, const struct pms_sampler *sampler,
                                  struct pms_open_site site, int leader, int number)
{
    union pms_attr attr = sampler->attr;
    struct perf_event_attr *fields = &attr.fields;
    if (sampler->is_trace && number == EOPNOTSUPP && !fields->exclude_idle)
        return "this core cannot filter by one of its terms, or by one of the events in its mask";
    fields->sample_type &= ~PERF_SAMPLE_PHYS_ADDR;
    if (opens_as(opening, sampler, attr, site, leader))
        return "physical addresses are hidden from this user; run as root or leave out --phys-data";
    if (number == EACCES || number == EPERM)
        return NULL;
    fields->sample_max_stack = 0;
    if (opens_as(opening, sampler, attr, site, leader))
        return "its call chains would be deeper than kernel.perf_event_max_stack allows";
    fields->sample_type &= ~(PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE);
    if (opens_as(opening, sampler, attr, site, leader))
        return "page sizes need Linux 5.11";
    fields->sample_type &= ~PERF_SAMPLE_BRANCH_STACK;
    fields->branch_sample_type = 0;
    if (opens_as(opening, sampler, attr, site, leader))
        return "its PMU does not record those branches, which -b, -j and --call-graph lbr need; "
               "--call-graph fp and dwarf work everywhere";
    fields->precise_ip = 0;
    if (opens_as(opening, sampler, attr, site, leader))
        return sampler->most_precise
                   ? "it needs precise sampling, which this machine does not offer"
                   : "its PMU refuses that precise level; :P takes the best that "
                     "it accepts";
    fields->freq = 0;
    fields->sample_period = fields->sample_type = 0;
    if (opens_as(opening, sampler, attr, site, leader))
        return "its PMU counts it, but does not sample it, or not with this period";
    return NULL;
}

static const struct pms_pmu *sampling_pmu(const struct pms_sampler *sampler)
{
    return (sampler->forwarded ?: sampler->encoding)->pmu;
}

/* The remedy is only known to be enough once a CPU has been tried, so its refusal is added. */
static struct pms_error *explain_cpus_only(struct opening *opening,
                                           const struct pms_sampler *sampler,
                                           struct pms_open_site site, const char *since)
{
    union pms_attr attr = sampler->attr;
    site.task = -1;
    PMS_CLOSED int fd = open_attr(opening, sampler, &attr, site, -1);
    bool denied = fd == -EACCES || fd == -EPERM;
    const char *sentence = PMS_NEED(pms_arena_printf(
        &opening->selection->arena,
        "cannot sample %s: before Linux %s, %s samples only whole CPUs; use -a, and choose the "
        "program in the report with --comms",
        sampler->name, since, sampling_pmu(sampler)->name));
    if (!denied)
        return pms_error_new(PMS_ERROR_UNSUPPORTED, "%s", sentence);
    return pms_error_wrap(pms_opener_explain(&opening->opener, sampler->encoding, &attr, site, -fd),
                          "%s. Besides", sentence);
}

static struct pms_error *explain(struct opening *opening, const struct pms_sampler *sampler,
                                 struct pms_open_site site, int leader, int number)
{
    const struct pms_rule *rule;
    PMS_TRY(pms_encoding_rule(opening->opener.context, sampling_pmu(sampler),
                              PMS_RULE_TASK_SAMPLING, &rule));
    const char *since = pms_rule_text(rule, "since");
    struct utsname host;
    if (since && site.task >= 0 && number != EMFILE && uname(&host) == 0 &&
        strverscmp(host.release, since) < 0)
        return explain_cpus_only(opening, sampler, site, since);
    const char *objection =
        number == EMFILE ? NULL : find_objection(opening, sampler, site, leader, number);
    /* The last attempt may have left out the kernel, which is then not the reason. */
    union pms_attr tried = sampler->attr;
    PMS_CLOSED __attribute__((unused)) int fd = open_attr(opening, sampler, &tried, site, leader);
    return pms_error_wrap(
        objection ? pms_error_new(PMS_ERROR_UNSUPPORTED, "%s", objection)
                  : pms_opener_explain(&opening->opener, sampler->encoding, &tried, site, number),
        "cannot sample %s", sampler->name);
}

static int open_most_precise(struct opening *opening, struct pms_sampler *sampler,
                             struct pms_open_site site, int leader)
{
    for (;; sampler->attr.fields.precise_ip--) {
        union pms_attr attr = sampler->attr;
        int fd = open_attr(opening, sampler, &attr, site, leader);
        if (fd >= 0)
            sampler->attr = attr;
        if (fd >= 0 || fd == -ESRCH || !sampler->most_precise || sampler->ids.count ||
            sampler->attr.fields.precise_ip <= sampler->least_precise)
            return fd;
    }
}

static struct pms_error *add_event(struct opening *opening, struct tentative opened)
{
    struct pms_sampler *sampler = &opening->selection->samplers.items[opened.sampler];
    struct tentative *event = &opening->events.items[opening->events.count++];
    *event = opened;
    int result = pms_perf_control(event->fd, PERF_EVENT_IOC_ID, (unsigned long)&event->id);
    return result < 0 ? pms_error_system(-result, "cannot identify %s", sampler->name)
                      : pms_vector_push(&sampler->ids, event->id);
}

/* The recording has the two as one event, since each sample says what its period was. */
static struct pms_error *open_slower_twin(struct opening *opening, struct pms_open_site site,
                                          int leader)
{
    struct tentative twin = *pms_vector_last(&opening->events);
    const struct pms_sampler *sampler = &opening->selection->samplers.items[twin.sampler];
    union pms_attr attr = sampler->attr;
    attr.fields.sample_freq = PMS_MIN(attr.fields.sample_freq, sampler->busy_frequency);
    attr.fields.enable_on_exec = 0;
    PMS_TRY(pms_vector_reserve(&opening->events, 1));
    twin.fd = open_attr(opening, sampler, &attr, site, leader);
    if (twin.fd < 0)
        return twin.fd == -ESRCH ? NULL : explain(opening, sampler, site, leader, -twin.fd);
    pms_vector_last(&opening->events)->duty = PMS_WHILE_CALM;
    twin.duty = PMS_WHILE_BUSY;
    return add_event(opening, twin);
}

/* Each group of a thread adds to the cost of its switches and wake-ups, even while it is off. */
static int find_carrier(const struct opening *opening, size_t sampler, size_t thread, int cpu)
{
    if (!opening->selection->samplers.items[sampler].rides_along)
        return -1;
    for (size_t i = opening->first_of_thread.items[thread];
         i < opening->events.count && opening->events.items[i].sampler == opening->carrier; i++)
        if (opening->events.items[i].cpu == cpu)
            return opening->events.items[i].fd;
    return -1;
}

static struct pms_error *open_group(struct opening *opening, size_t first, size_t thread,
                                    struct pms_open_site site)
{
    size_t end = first + pms_selection_group_size(opening->selection, first);
    PMS_TRY(pms_vector_reserve(&opening->events, end - first));
    int carrier = find_carrier(opening, first, thread, site.cpu), leader = carrier;
    for (size_t i = first; i < end; i++) {
        struct pms_sampler *sampler = &opening->selection->samplers.items[i];
        int fd = open_most_precise(opening, sampler, site, leader);
        if (fd == -ESRCH) /* the thread has ended */
            return NULL;
        if (fd < 0)
            return explain(opening, sampler, site, leader, -fd);
        PMS_TRY(add_event(opening, (struct tentative){fd, site.cpu, i, thread, sampler->duty}));
        leader = i == first ? fd : leader;
    }
    return opening->selection->samplers.items[first].busy_frequency
               ? open_slower_twin(opening, site, carrier)
               : NULL;
}

/* Finds the first member that the kernel will not add to the group, or 0. */
static struct pms_error *try_group(struct opening *opening, size_t first, size_t size,
                                   struct pms_open_site site, size_t *refused)
{
    PMS_SCOPED(pms_trial_group_release) struct pms_trial_group fds = {0};
    PMS_TRY(pms_vector_reserve(&fds, size));
    int fd = 0;
    while (fd >= 0 && fds.count < size) {
        struct pms_sampler member = opening->selection->samplers.items[first + fds.count];
        fd = open_most_precise(opening, &member, site, pms_trial_group_prepare(&fds, &member.attr));
        if (fd >= 0)
            fds.items[fds.count++] = fd;
    }
    *refused = fd == -EINVAL || fd == -ENOSPC ? fds.count : 0;
    return NULL;
}

/* A member that does not open alone either is left for the real open to explain. */
static struct pms_error *refuse_misfit(struct opening *opening, struct pms_sampler member,
                                       struct pms_open_site site, bool could_split)
{
    PMS_CLOSED int alone = open_most_precise(opening, &member, site, -1);
    if (alone < 0)
        return NULL;
    return pms_error_new(PMS_ERROR_LIMIT,
                         "cannot sample %s beside the events before it in its group: %s has too "
                         "few counters, or cannot combine them; make the group smaller%s",
                         member.name, member.encoding->pmu->name,
                         could_split ? ", or add :W to let it be split" : "");
}

/* Members that are only read, or that lead for another's sake, are nothing without their group. */
static struct pms_error *fit_group(struct opening *opening, size_t first, pid_t task)
{
    struct pms_selection *selection = opening->selection;
    struct pms_sampler *group = &selection->samplers.items[first];
    size_t size = pms_selection_group_size(selection, first), refused = 0;
    if (size < 2 || !group->cpus.count)
        return NULL;
    struct pms_open_site site = {task, group->cpus.items[0], group->cgroup_fd};
    PMS_TRY(try_group(opening, first, size, site, &refused));
    if (!refused)
        return NULL;
    bool weak = true, separable = true;
    for (size_t i = 0; i < size; i++) {
        weak &= group[i].weak;
        separable &= !group[i].counts_only;
    }
    if (!weak || !separable)
        return refuse_misfit(opening, group[refused], site, separable);
    for (size_t i = 1; i < size; i++) {
        group[i].leader = first + i;
        group[i].attr.fields.disabled = 1;
        group[i].attr.fields.enable_on_exec = group->attr.fields.enable_on_exec;
    }
    return pms_selection_note(
        selection,
        pms_arena_printf(&selection->arena,
                         "the weak group of %s does not fit, so its events are sampled apart",
                         group->name));
}

/* A name says so, as in perf, when the kernel would not let itself be sampled. */
static struct pms_error *mark_user_only(struct pms_selection *selection)
{
    PMS_FOR_EACH (sampler, &selection->samplers) {
        if (!sampler->attr.fields.exclude_kernel || sampler->encoding->modifiers.exclude_kernel ||
            selection->sampling.only_user)
            continue;
        const char *colon = strchr(sampler->name, ':');
        if (colon && sampler->attr.fields.type == PERF_TYPE_TRACEPOINT)
            colon = strchr(colon + 1, ':');
        sampler->name = PMS_NEED(pms_arena_printf(&selection->arena, "%s%su", sampler->name,
                                                  colon || strchr(sampler->name, '/') ? "" : ":"));
    }
    return pms_selection_note(selection, pms_user_only_note);
}

static struct pms_error *open_sampler(struct opening *opening, size_t index, size_t thread)
{
    const struct pms_watched *watched = &opening->opened->watched;
    const struct pms_sampler *sampler = &opening->selection->samplers.items[index];
    pid_t task = watched->threads.count ? watched->threads.items[thread].id : -1;
    if (!sampler->ids.count)
        PMS_TRY(fit_group(opening, index, task));
    for (size_t at = 0; sampler->leader == index && at < sampler->cpus.count; at++)
        PMS_TRY(
            open_group(opening, index, thread,
                       (struct pms_open_site){task, sampler->cpus.items[at], sampler->cgroup_fd}));
    return NULL;
}

/* Where whole CPUs are watched there are no threads, and this is called once. */
static struct pms_error *open_thread(void *caller, size_t thread)
{
    struct opening *opening = caller;
    if (thread >= opening->first_of_thread.count)
        PMS_TRY(pms_vector_resize(&opening->first_of_thread, thread + 1));
    opening->first_of_thread.items[thread] = opening->events.count;
    if (opening->carrier != PMS_NONE)
        PMS_TRY(open_sampler(opening, opening->carrier, thread));
    for (size_t i = 0; i < opening->selection->samplers.count; i++)
        if (i != opening->carrier)
            PMS_TRY(open_sampler(opening, i, thread));
    return NULL;
}

/* Members go before their leader, which would otherwise set each one running alone. */
static void close_thread(void *caller, size_t thread)
{
    struct opening *opening = caller;
    if (thread >= opening->first_of_thread.count)
        return;
    size_t first = opening->first_of_thread.items[thread], end = first;
    while (end < opening->events.count && opening->events.items[end].thread == thread)
        end++;
    while (end > first)
        pms_close(&opening->events.items[--end].fd);
}

static struct pms_error *keep_events(struct opening *opening)
{
    PMS_FOR_EACH (sampler, &opening->selection->samplers)
        sampler->ids.count = 0;
    PMS_FOR_EACH (event, &opening->events) {
        int fd = event->fd;
        if (fd < 0)
            continue;
        event->fd = -1;
        PMS_TRY(pms_rings_add(&opening->opened->rings, event->cpu, fd));
        PMS_TRY(
            pms_vector_push(&opening->selection->samplers.items[event->sampler].ids, event->id));
        const struct pms_sampler *sampler = &opening->selection->samplers.items[event->sampler];
        bool stirs = opening->carrier != PMS_NONE && sampler->rides_along &&
                     sampler->serves_waits && event->duty == PMS_WHILE_CALM;
        PMS_TRY(pms_vector_push(&opening->opened->events,
                                (struct pms_opened_event){fd, event->sampler, event->duty, stirs}));
    }
    return NULL;
}

static void release_opening(struct opening *opening)
{
    while (opening->events.count)
        pms_close(&opening->events.items[--opening->events.count].fd);
    pms_vector_release(&opening->events);
    pms_vector_release(&opening->first_of_thread);
}

static struct pms_error *open_everywhere(struct pms_selection *selection, struct pms_opened *opened)
{
    PMS_SCOPED(release_opening)
    struct opening opening = {selection, opened, {.context = selection->events.context}};
    struct pms_watched *watched = &opened->watched;
    opening.carrier = watched->threads.count ? pms_steady_switch_sampler(selection) : PMS_NONE;
    struct pms_attach_calls calls = {open_thread, close_thread, &opening};
    PMS_FOR_EACH (sampler, &selection->samplers)
        calls.has_breakpoints |= sampler->attr.fields.type == PERF_TYPE_BREAKPOINT;
    if (watched->needs_attach)
        PMS_TRY(pms_attach(watched, &calls));
    for (size_t i = 0; !watched->needs_attach && i < PMS_MAX(watched->threads.count, 1); i++)
        PMS_TRY(open_thread(&opening, i));
    PMS_TRY(keep_events(&opening));
    if (watched->doubt)
        PMS_TRY(pms_selection_note(selection, pms_arena_strdup(&selection->arena, watched->doubt)));
    PMS_FOR_EACH (sampler, &selection->samplers)
        if (!sampler->ids.count)
            return pms_error_new(PMS_ERROR_NOT_FOUND,
                                 "the tasks ended before they could be sampled");
    return opening.opener.user_only ? mark_user_only(selection) : NULL;
}

/* The first process of a server often does nothing but wait for those that do the work. */
static struct pms_error *include_descendants(struct pms_selection *selection,
                                             struct pms_watched *watched)
{
    enum { SPARE_DESCRIPTORS = 512, FURTHER_EVENTS = 4 /* the twin, the tracker and two marks */ };
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    size_t most = (limit.rlim_cur - PMS_MIN(limit.rlim_cur / 2, (rlim_t)SPARE_DESCRIPTORS)) /
                  (watched->cpus.count * (selection->samplers.count + FURTHER_EVENTS));
    size_t left_out;
    PMS_TRY(pms_watched_add_descendants(watched, most, &left_out));
    size_t count = watched->descendants.count;
    if (count)
        PMS_TRY(pms_selection_note(
            selection,
            pms_arena_printf(&selection->arena,
                             "also recording %zu child process%s; -i leaves children out", count,
                             count == 1 ? "" : "es")));
    return left_out
               ? pms_selection_note(
                     selection,
                     pms_arena_printf(
                         &selection->arena,
                         "%zu child process%s left out, for lack of permission or of descriptors\n"
                         "run as root, raise 'ulimit -Hn', or record the whole machine with -a",
                         left_out, left_out == 1 ? " is" : "es are"))
               : NULL;
}

struct pms_error *pms_open_selection(struct pms_selection *selection,
                                     const struct pms_target *target, bool delayed,
                                     struct pms_opened *opened)
{
    PMS_TRY(pms_watched_find(selection->events.context, target, &opened->watched));
    if (selection->sampling.waits && !target->no_inherit)
        PMS_TRY(include_descendants(selection, &opened->watched));
    PMS_TRY(restrict_to_cpus(selection, opened->watched.cpus));
    PMS_TRY(repeat_for_cgroups(selection, &opened->watched));
    PMS_TRY(choose_tracker(selection, opened, delayed));
    PMS_TRY(pms_confine_switches(selection, opened));
    /* A stack at each switch would stall a busy server for as long as it takes to notice. */
    opened->starts_busy = !target->child && pms_steady_switch_sampler(selection) != PMS_NONE;
    PMS_TRY(fit_to_target(selection, target, opened, delayed));
    fit_to_kernel(selection);
    return open_everywhere(selection, opened);
}
