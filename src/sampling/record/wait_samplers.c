#include "sampling/record/wait_samplers.h"

#include <errno.h>

#include "kernel/permissions.h"
#include "sampling/perfdata/looks.h"
#include "sampling/symbols/optional.h"
#include "sampling/symbols/unwind.h"

struct wait_event {
    const char *event, *name;
    uint64_t period;
    enum pms_sampler_duty duty;
    bool rides_along;
};

/* The periods are primes, so that few cycles of waits keep in step with them. */
static const struct wait_event switch_events[] = {
    {"context-switches", "context-switches/" PMS_WAIT_EVENT_MARK "/", 1, PMS_WHILE_CALM, true},
    {"context-switches", "context-switches/" PMS_WAIT_EVENT_MARK ",period=31/", 31, PMS_ALWAYS},
};

/* Only where the first leads a group does an older kernel show it the wake-ups by interrupts. */
static const struct wait_event wake_events[] = {
    {"sched:sched_waking", "sched:sched_waking/" PMS_WAIT_EVENT_MARK "/", 1, PMS_WHILE_CALM},
    {"sched:sched_waking", "sched:sched_waking/" PMS_WAIT_EVENT_MARK ",period=19/", 19,
     PMS_AT_TIMES_WHILE_BUSY, true},
};

static const struct wait_event early_clock = {"cpu-clock", "cpu-clock/" PMS_WAIT_EVENT_MARK "/", 0,
                                              PMS_WHILE_THREADS_ARE_BRIEF};

enum { KEPT_STACK_BYTES = 8192, EARLY_FREQUENCY = 10000 };

static struct pms_error *add_sampler(struct pms_selection *selection,
                                     const struct wait_event *event, struct pms_sampling sampling)
{
    PMS_TRY(pms_events_parse(&selection->events, event->event));
    size_t index = selection->samplers.count;
    PMS_TRY(pms_vector_push(
        &selection->samplers,
        (struct pms_sampler){event->name, pms_vector_last(&selection->events.events)->encodings,
                             .leader = index, .cgroup_fd = -1, .duty = event->duty,
                             .serves_waits = true, .rides_along = event->rides_along}));
    const struct pms_sampling chosen = selection->sampling;
    selection->sampling = sampling;
    selection->sampling.period = event->period;
    struct pms_error *error = pms_configure_group(selection, index);
    selection->sampling = chosen;
    return error;
}

/* These events happen only in the kernel, and need none of the fields that the user chose. */
static struct pms_sampling plain_sampling(const struct pms_sampling *chosen)
{
    return (struct pms_sampling){
        .call_graph =
            chosen->call_graph == PMS_CALL_GRAPH_LBR ? PMS_CALL_GRAPH_FP : chosen->call_graph,
        .graph_size = chosen->graph_size,
        .only_user_chains = chosen->only_user || chosen->only_user_chains,
        .has_clock = chosen->has_clock,
        .clock = chosen->clock,
    };
}

static bool may_sample_switches(void)
{
    union pms_attr attr = {{PERF_TYPE_SOFTWARE, sizeof(attr), PERF_COUNT_SW_CONTEXT_SWITCHES,
                            .sample_type = PERF_SAMPLE_CALLCHAIN, .disabled = 1}};
    PMS_CLOSED int fd = pms_perf_open(&attr, (struct pms_open_site){0, -1, -1}, -1);
    return fd != -EACCES && fd != -EPERM;
}

static struct pms_error *add_wake_samplers(struct pms_selection *selection)
{
    struct pms_permissions permissions;
    PMS_TRY(pms_permissions_probe(selection->events.context->machine, &permissions));
    if (permissions.paranoid >= 0 && (!permissions.has_perfmon || permissions.user_namespace))
        return NULL;
    struct pms_sampling sampling = plain_sampling(&selection->sampling);
    sampling.only_user_chains = true;
    /* An older kernel also reports wake-ups by other programs, whose memory must not be kept. */
    if (sampling.call_graph == PMS_CALL_GRAPH_DWARF) {
        sampling.call_graph = PMS_CALL_GRAPH_FP;
        sampling.graph_size = 0;
    }
    return pms_unless_mishap(add_sampler(selection, &wake_events[0], sampling)
                                 ?: add_sampler(selection, &wake_events[1], sampling));
}

/* The kernel throttles an event that comes near its limit. */
static struct pms_error *add_early_clock(struct pms_selection *selection)
{
    struct pms_sampling sampling = selection->sampling;
    sampling.frequency = PMS_HIGHEST_FREQUENCY;
    PMS_TRY(add_sampler(selection, &early_clock, sampling));
    struct perf_event_attr *attr = &pms_vector_last(&selection->samplers)->attr.fields;
    attr->sample_freq = PMS_MIN((attr->sample_freq + 1) / 2, (uint64_t)EARLY_FREQUENCY);
    return NULL;
}

struct pms_error *pms_select_wait_events(struct pms_selection *selection)
{
    /* The looks will be an event too. */
    PMS_FOR_EACH (sampler, &selection->samplers)
        sampler->attr.fields.sample_type |= PERF_SAMPLE_IDENTIFIER;
    selection->sampling.fields |= PERF_SAMPLE_IDENTIFIER;
    selection->samplers.items[0].busy_frequency = selection->sampling.busy_frequency;
    selection->samplers.items[0].rides_along = selection->sampling.busy_frequency;
    if (selection->sampling.early_clock)
        PMS_TRY(add_early_clock(selection));
    if (!may_sample_switches())
        return pms_selection_note(
            selection, "waits are timed exactly, but their stacks are read from outside, 100 times "
                       "a second, which misses short ones\nTo get each stack, run as root, or: "
                       "sudo sysctl kernel.perf_event_paranoid=1");
    for (size_t i = 0; i < PMS_LENGTH(switch_events); i++)
        PMS_TRY(add_sampler(selection, &switch_events[i], plain_sampling(&selection->sampling)));
    return add_wake_samplers(selection);
}

size_t pms_steady_switch_sampler(const struct pms_selection *selection)
{
    PMS_FOR_EACH (sampler, &selection->samplers)
        if (sampler->serves_waits && sampler->duty == PMS_ALWAYS)
            return (size_t)(sampler - selection->samplers.items);
    return PMS_NONE;
}

struct pms_error *pms_confine_switches(struct pms_selection *selection,
                                       const struct pms_opened *opened)
{
    const struct pms_watched *watched = &opened->watched;
    if (selection->sampling.waits && watched->cgroups.count > 1)
        return pms_error_new(PMS_ERROR_INVALID, "waits are recorded for one cgroup at a time; "
                                                "name one that holds the others");
    if (!selection->sampling.switches || watched->cgroups.count != 1)
        return NULL;
    struct pms_sampler *tracker = &selection->samplers.items[opened->tracker];
    struct pms_sampler confined = *tracker;
    tracker->attr.fields.context_switch = 0;
    confined.leader = selection->samplers.count;
    confined.cgroup_fd = watched->cgroups.items[0].fd;
    struct perf_event_attr *attr = &confined.attr.fields;
    attr->mmap = attr->mmap2 = attr->mmap_data = attr->comm = attr->comm_exec = attr->task = 0;
    attr->build_id = attr->ksymbol = 0;
    return pms_vector_push(&selection->samplers, confined);
}

struct pms_error *pms_select_look_event(struct pms_selection *selection)
{
    uint64_t last_id = 0;
    PMS_FOR_EACH (sampler, &selection->samplers)
        PMS_FOR_EACH (id, &sampler->ids)
            last_id = PMS_MAX(last_id, *id);
    PMS_TRY(pms_events_parse(&selection->events, "dummy:u"));
    struct pms_sampler look = {
        PMS_LOOK_EVENT, pms_vector_last(&selection->events.events)->encodings,
        .leader = selection->samplers.count, .cgroup_fd = -1, .counts_only = true};
    const struct perf_event_attr *first = &selection->samplers.items[0].attr.fields;
    struct perf_event_attr *attr = &look.attr.fields;
    pms_attr_init(&look.attr, look.encoding);
    attr->sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                        PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_CALLCHAIN |
                        PERF_SAMPLE_RAW | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr->sample_period = attr->sample_id_all = 1;
    attr->read_format = first->read_format;
    attr->use_clockid = first->use_clockid;
    attr->clockid = first->clockid;
    attr->sample_regs_user = pms_unwind_registers(pms_architecture_named(NULL));
    attr->sample_stack_user = first->sample_stack_user ?: KEPT_STACK_BYTES;
    PMS_TRY(pms_vector_push(&selection->samplers, look));
    return pms_vector_push(&pms_vector_last(&selection->samplers)->ids, last_id + 1);
}
