// SPDX-License-Identifier: MIT OR GPL-2.0-only
#include "core_pmu.h"

#include <asm/irq_regs.h>
#include <linux/module.h>
#include <linux/slab.h>

/* Faster overflows would leave the guest no time to run. */
enum { MIN_INTERVAL_NS = 20 * NSEC_PER_USEC };

static struct core_pmu *core_of(const struct pmu *pmu)
{
    return container_of(pmu, struct core_pmu, pmu);
}

bool fits_greedily(const struct counter_set *set)
{
    u64 used = 0;
    for (unsigned i = 0; i < set->count; i++) {
        u64 available = set->members[i]->allowed & ~used;
        if (!available)
            return false;
        used |= BIT_ULL(__ffs64(available));
    }
    return true;
}

int find_code(struct counter *counter, const struct generic_event *generic, u64 raw_bits)
{
    const struct perf_event *event = counter->event;
    if (event->attr.type == PERF_TYPE_RAW || event->attr.type == event->pmu->type) {
        counter->code = event->attr.config & raw_bits;
        return 0;
    }
    for (; generic->code; generic++) {
        if (generic->type == event->attr.type && generic->config == event->attr.config) {
            counter->code = generic->code;
            return 0;
        }
    }
    return -ENOENT;
}

static bool admit(struct counter_set *set, struct perf_event *event)
{
    if (set->count == CORE_MAX_COUNTERS)
        return false;
    set->members[set->count++] = event->pmu_private;
    if (core_of(event->pmu)->rules->fits(set))
        return true;
    set->count--;
    return false;
}

static bool admit_member(struct counter_set *set, struct perf_event *member,
                         struct perf_event *joining)
{
    if (member->pmu != joining->pmu)
        return is_software_event(member);
    return !core_of(member->pmu)->rules->is_validated(member, joining) || admit(set, member);
}

/* As in the real drivers, the group is tried on an empty PMU: it may open and never run. */
static bool group_fits(struct perf_event *event)
{
    struct perf_event *leader = event->group_leader, *sibling;
    struct counter_set set = {};
    if (leader != event) {
        if (!admit_member(&set, leader, event))
            return false;
        for_each_sibling_event (sibling, leader) {
            if (!admit_member(&set, sibling, event))
                return false;
        }
    }
    return admit_member(&set, event, event);
}

static enum hrtimer_restart overflow(struct hrtimer *timer)
{
    struct counter *counter = container_of(timer, struct counter, overflow);
    struct perf_event *event = counter->event;
    const struct core_rules *rules = core_of(event->pmu)->rules;
    struct pt_regs *regs = get_irq_regs();
    hrtimer_forward_now(timer, counter->interval_ns);
    if (!regs || (user_mode(regs) ? event->attr.exclude_user : event->attr.exclude_kernel))
        return HRTIMER_RESTART;

    struct perf_sample_data sample;
    u64 period = event->attr.freq ? counter->interval_ns * counter->rate / NSEC_PER_USEC
                                  : event->attr.sample_period;
    perf_sample_data_init(&sample, 0, period);
    if (!rules->describe_sample || rules->describe_sample(counter, regs, &sample))
        event->overflow_handler(event, &sample, regs);
    return HRTIMER_RESTART;
}

static void prepare_sampling(struct counter *counter)
{
    const struct perf_event_attr *attr = &counter->event->attr;
    u64 interval = attr->freq ? NSEC_PER_SEC / attr->sample_freq
                              : attr->sample_period * NSEC_PER_USEC / counter->rate;
    counter->interval_ns = counter->remaining_ns = max_t(u64, interval, MIN_INTERVAL_NS);
    hrtimer_init(&counter->overflow, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
    counter->overflow.function = overflow;
}

static void destroy_event(struct perf_event *event)
{
    kfree(event->pmu_private);
}

static int init_event(struct perf_event *event)
{
    struct core_pmu *core = core_of(event->pmu);
    if (event->cpu >= 0 && !cpumask_test_cpu(event->cpu, &core->cpus))
        return -ENOENT;

    struct counter *counter = kzalloc(sizeof(*counter), GFP_KERNEL);
    if (!counter)
        return -ENOMEM;
    counter->event = event;
    event->pmu_private = counter;
    int error = core->rules->configure(counter);
    if (!error && has_branch_stack(event))
        error = -EOPNOTSUPP;
    if (!error && !group_fits(event))
        error = -EINVAL;
    if (error) {
        destroy_event(event);
        return error;
    }

    event->destroy = destroy_event;
    counter->rate = traffic_rate(&core->traffic, counter->code, 0);
    if (is_sampling_event(event) && counter->rate)
        prepare_sampling(counter);
    return 0;
}

static void read_event(struct perf_event *event)
{
    struct counter *counter = event->pmu_private;
    if (event->hw.state & PERF_HES_STOPPED)
        return;
    u64 before = counter->running_ns * counter->rate / NSEC_PER_USEC;
    counter->running_ns += event->ctx->time - counter->updated_at;
    counter->updated_at = event->ctx->time;
    local64_add(counter->running_ns * counter->rate / NSEC_PER_USEC - before, &event->count);
}

static void start_event(struct perf_event *event, int flags __always_unused)
{
    struct counter *counter = event->pmu_private;
    counter->updated_at = event->ctx->time;
    event->hw.state = 0;
    if (counter->interval_ns)
        hrtimer_start(&counter->overflow, counter->remaining_ns, HRTIMER_MODE_REL_PINNED_HARD);
}

static void stop_event(struct perf_event *event, int flags __always_unused)
{
    struct counter *counter = event->pmu_private;
    if (event->hw.state & PERF_HES_STOPPED)
        return;
    if (counter->interval_ns) {
        counter->remaining_ns = max_t(s64, hrtimer_get_remaining(&counter->overflow), 0);
        hrtimer_cancel(&counter->overflow);
    }
    read_event(event);
    event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
}

static int add_event(struct perf_event *event, int flags)
{
    if (!admit(this_cpu_ptr(core_of(event->pmu)->scheduled), event))
        return -EAGAIN;
    event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
    if (flags & PERF_EF_START)
        start_event(event, flags);
    perf_event_update_userpage(event);
    return 0;
}

static void remove_event(struct perf_event *event, int flags)
{
    struct counter_set *set = this_cpu_ptr(core_of(event->pmu)->scheduled);
    stop_event(event, flags);
    unsigned kept = 0;
    for (unsigned i = 0; i < set->count; i++) {
        if (set->members[i]->event != event)
            set->members[kept++] = set->members[i];
    }
    set->count = kept;
    perf_event_update_userpage(event);
}

static bool is_other_core_type(struct pmu *pmu, int cpu)
{
    return !cpumask_test_cpu(cpu, &core_of(pmu)->cpus);
}

static ssize_t cpus_show(struct device *device, struct device_attribute *attribute __always_unused,
                         char *page)
{
    return cpumap_print_to_pagebuf(true, page, &core_of(dev_get_drvdata(device))->cpus);
}
static DEVICE_ATTR_RO(cpus);

static int make_folder(struct attribute_group *folder, const char *name,
                       const struct sysfs_text *texts)
{
    size_t count = 0;
    while (texts[count].name)
        count++;
    struct perf_pmu_events_attr *files = kcalloc(count, sizeof(*files), GFP_KERNEL);
    folder->attrs = kcalloc(count + 1, sizeof(*folder->attrs), GFP_KERNEL);
    if (!files || !folder->attrs)
        return -ENOMEM;
    folder->name = name;
    for (size_t i = 0; i < count; i++) {
        files[i].attr.attr = (struct attribute){.name = texts[i].name, .mode = 0444};
        files[i].attr.show = perf_event_sysfs_show;
        files[i].event_str = texts[i].text;
        folder->attrs[i] = &files[i].attr.attr;
    }
    return 0;
}

static int describe_in_sysfs(struct core_pmu *core)
{
    static struct attribute *cpus_files[] = {&dev_attr_cpus.attr, NULL};
    static const struct attribute_group cpus_group = {.attrs = cpus_files};
    static const char *const names[] = {"format", "events", "caps"};
    const struct sysfs_text *texts[] = {core->rules->formats, core->rules->events,
                                        core->rules->caps};

    const struct attribute_group **group = core->groups;
    if (!core->rules->is_only_pmu)
        *group++ = &cpus_group;
    for (size_t i = 0; i < ARRAY_SIZE(names) && texts[i]; i++) {
        int error = make_folder(&core->folders[i], names[i], texts[i]);
        if (error)
            return error;
        *group++ = &core->folders[i];
    }
    return 0;
}

int core_pmu_register(struct core_pmu *core)
{
    cpumask_copy(&core->cpus, cpu_possible_mask);
    if (core->cpu_list && cpulist_parse(core->cpu_list, &core->cpus))
        return -EINVAL;
    core->scheduled = alloc_percpu(struct counter_set);
    if (!core->scheduled)
        return -ENOMEM;
    int error = describe_in_sysfs(core);
    if (error)
        return error;

    traffic_publish(&core->traffic, core->name);
    core->pmu = (struct pmu){
        .module = THIS_MODULE,
        .task_ctx_nr = perf_hw_context,
        .capabilities = PERF_PMU_CAP_EXTENDED_HW_TYPE,
        .attr_groups = core->groups,
        .filter = is_other_core_type,
        .event_init = init_event,
        .add = add_event,
        .del = remove_event,
        .start = start_event,
        .stop = stop_event,
        .read = read_event,
    };
    return perf_pmu_register(&core->pmu, core->name, core->rules->is_only_pmu ? PERF_TYPE_RAW : -1);
}
