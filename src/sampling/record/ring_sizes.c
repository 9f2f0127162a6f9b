#include "sampling/record/ring_sizes.h"

#include <sys/resource.h>

#include "base/parse.h"

enum {
    USUAL_RING = 512 << 10, /* what the kernel lets every user lock for each CPU */
    BUSY_RING = 8 << 20,
    SMALLEST_RING = 128 << 10, /* holds the largest record */
    ALL_BUSY_RINGS = 128 << 20,
    BUSY_FREQUENCY = 20000,
    LARGEST_UNWINDING_RING = 32 << 20,
    ALL_UNWINDING_RINGS = 512 << 20,
    WAIT_STACKS_A_SECOND = 4000, /* of each such event; they are thinned out before that */
    FILLS_A_SECOND = 32,
    SAFER_FILLS_A_SECOND = 8,
    FEWEST_COPIES_IN_A_RING = 16,
    SMALLEST_COPY = 16 << 10,
    EARLY_FILLS_A_SECOND = 80,
    SMALLEST_EARLY_COPY = 8 << 10,
};

static bool unwinds(const struct pms_selection *selection)
{
    return selection->sampling.call_graph == PMS_CALL_GRAPH_UNWIND;
}

static bool is_busy(const struct pms_selection *selection,
                    const struct pms_recorder_options *options)
{
    bool busy = options->compression > 0 || selection->sampling.period;
    PMS_FOR_EACH (sampler, &selection->samplers) {
        const struct perf_event_attr *attr = &sampler->attr.fields;
        busy |= attr->sample_type & (PERF_SAMPLE_STACK_USER | PERF_SAMPLE_RAW) ||
                (attr->freq && attr->sample_freq >= BUSY_FREQUENCY);
    }
    return busy;
}

static struct pms_error *read_setting(struct pms_machine *machine, const char *path,
                                      uint64_t *value, bool *found)
{
    const char *text;
    PMS_TRY(pms_machine_value(machine, path, &text));
    *found = text && pms_parse_unsigned(text, value);
    return NULL;
}

/* What this user can probably lock for each CPU. */
static struct pms_error *estimate_ring(struct pms_machine *machine, uint64_t *size)
{
    struct pms_cpuset cpus;
    struct rlimit limit;
    uint64_t paranoid, kib;
    bool limited, known;
    *size = UINT64_MAX;
    PMS_TRY(pms_machine_online_cpus(machine, &cpus));
    PMS_TRY(read_setting(machine, "proc/sys/kernel/perf_event_paranoid", &paranoid, &limited));
    PMS_TRY(read_setting(machine, "proc/sys/kernel/perf_event_mlock_kb", &kib, &known));
    if (limited && known && geteuid() && getrlimit(RLIMIT_MEMLOCK, &limit) == 0 &&
        limit.rlim_cur != RLIM_INFINITY)
        *size =
            UINT64_C(1) << (63 - __builtin_clzll((kib * 1024 + limit.rlim_cur / cpus.count) | 1));
    return NULL;
}

/* The rings are not sized for its spells, and a young thread's stack is seldom deep. */
static struct pms_error *fit_early_clock(struct pms_selection *selection,
                                         struct perf_event_attr *attr, uint64_t ring)
{
    struct pms_cpuset cpus;
    PMS_TRY(pms_machine_online_cpus(selection->events.context->machine, &cpus));
    uint64_t usual = PMS_MIN((uint64_t)BUSY_RING, ALL_UNWINDING_RINGS / 2 / cpus.count);
    uint64_t rate = PMS_MIN(ring ?: usual, usual) * EARLY_FILLS_A_SECOND;
    uint64_t copy = PMS_MAX(rate / attr->sample_freq >> 10 << 10, (uint64_t)SMALLEST_EARLY_COPY);
    if (!selection->sampling.graph_size)
        attr->sample_stack_user = (uint32_t)PMS_MIN(attr->sample_stack_user, copy);
    attr->sample_freq = PMS_MIN(attr->sample_freq, PMS_MAX(rate / attr->sample_stack_user, 1));
    return NULL;
}

/* Large or frequent samples get more room, and no later a wake-up, so that a slow write loses none.
 */
struct pms_error *pms_rings_prepare(struct pms_selection *selection,
                                    const struct pms_recorder_options *options)
{
    bool early = !options->ring_size && !unwinds(selection) && is_busy(selection, options);
    uint64_t ring = options->ring_size;
    if (unwinds(selection) && !ring)
        PMS_TRY(estimate_ring(selection->events.context->machine, &ring));
    PMS_FOR_EACH (sampler, &selection->samplers) {
        struct perf_event_attr *attr = &sampler->attr.fields;
        attr->watermark = early;
        attr->wakeup_watermark = early ? USUAL_RING / 2 : 0;
        if (unwinds(selection) && !selection->sampling.graph_size)
            attr->sample_stack_user = (uint32_t)PMS_MIN(
                attr->sample_stack_user, PMS_MAX(ring / FEWEST_COPIES_IN_A_RING, SMALLEST_COPY));
        if (sampler->duty == PMS_WHILE_THREADS_ARE_BRIEF && attr->sample_stack_user)
            PMS_TRY(fit_early_clock(selection, attr, ring));
    }
    return NULL;
}

uint64_t pms_stack_copy_rate(const struct pms_selection *selection)
{
    uint64_t rate = 0;
    PMS_FOR_EACH (sampler, &selection->samplers) {
        const struct perf_event_attr *attr = &sampler->attr.fields;
        if (!attr->sample_stack_user || sampler->counts_only ||
            (sampler->serves_waits && sampler->duty != PMS_WHILE_CALM))
            continue;
        if (!attr->freq && !sampler->serves_waits)
            return 0;
        rate += (attr->freq ? attr->sample_freq : WAIT_STACKS_A_SECOND) * attr->sample_stack_user;
    }
    return rate;
}

struct pms_error *pms_rings_map_for(struct pms_rings *rings, const struct pms_selection *selection,
                                    const struct pms_recorder_options *options)
{
    if (options->ring_size || !is_busy(selection, options))
        return pms_rings_map(rings, options->ring_size ?: USUAL_RING,
                             options->ring_size ?: SMALLEST_RING);
    size_t size = BUSY_RING, all = ALL_BUSY_RINGS;
    if (unwinds(selection)) {
        uint64_t rate = pms_stack_copy_rate(selection);
        uint64_t wanted = rate / FILLS_A_SECOND ?: UINT64_MAX;
        /* An ordinary user's recorder is often kept waiting, and at low rates room is cheap. */
        if (!options->live)
            wanted = PMS_MAX(wanted, PMS_MIN(rate / SAFER_FILLS_A_SECOND, (uint64_t)BUSY_RING));
        for (size = 2 * (size_t)USUAL_RING;
             size < PMS_MIN(wanted, (uint64_t)LARGEST_UNWINDING_RING);)
            size *= 2;
        all = ALL_UNWINDING_RINGS;
    }
    while (size > USUAL_RING && size * rings->rings.count > all)
        size /= 2;
    return pms_rings_map(rings, size, unwinds(selection) ? SMALLEST_RING : USUAL_RING);
}
