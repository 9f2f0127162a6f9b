#include "sampling/stream/wait_events.h"

#include "base/cursor.h"
#include "sampling/perfdata/events.h"
#include "sampling/perfdata/looks.h"

static bool is_software(const struct perf_event_attr *attr, uint64_t config)
{
    return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

static enum pms_event_role special_role(const struct pms_recorded_event *event)
{
    const struct perf_event_attr *attr = &event->attr;
    bool traces = attr->type == PERF_TYPE_TRACEPOINT;
    if (is_software(attr, PERF_COUNT_SW_BPF_OUTPUT) && pms_starts_with(event->name, "offcpu-time"))
        return PMS_ROLE_PERF_WAIT;
    if (is_software(attr, PERF_COUNT_SW_DUMMY) && pms_equal(event->name, PMS_LOOK_EVENT))
        return PMS_ROLE_LOOK;
    if (pms_event_is_clock(attr) && strstr(event->name, "/" PMS_WAIT_EVENT_MARK "/"))
        return PMS_ROLE_EARLY;
    if (is_software(attr, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
        (traces && pms_starts_with(event->name, "sched:sched_switch")))
        return PMS_ROLE_SWITCH;
    return traces && pms_starts_with(event->name, "sched:sched_waking") ? PMS_ROLE_WAKE
                                                                        : PMS_ROLE_NONE;
}

/* On mixed cores, the upper half of a generic event's number names its PMU. */
static bool is_cycles(const struct pms_recorded_event *event)
{
    if (event->attr.type == PERF_TYPE_HARDWARE)
        return (uint32_t)event->attr.config == PERF_COUNT_HW_CPU_CYCLES;
    return strstr(event->name, "/cycles/") || strstr(event->name, "/cpu-cycles/") ||
           strstr(event->name, "/cycles:");
}

static bool same_pmu(const struct perf_event_attr *a, const struct perf_event_attr *b)
{
    return a->type == b->type && a->config >> 32 == b->config >> 32;
}

/* The first clock; or else the first cycles of each kind of core. Other events do not follow time.
 */
enum pms_event_role pms_event_role(const struct pms_perfdata_header *header, size_t index)
{
    const struct pms_recorded_event *event = &header->events.items[index];
    bool clock = pms_event_is_clock(&event->attr);
    if ((!clock && !is_cycles(event)) || pms_event_serves_waits(event))
        return special_role(event);
    PMS_FOR_EACH (other, &header->events) {
        bool earlier = other < event;
        if (pms_event_is_clock(&other->attr)
                ? earlier || !clock
                : earlier && !clock && is_cycles(other) && same_pmu(&other->attr, &event->attr))
            return PMS_ROLE_NONE;
    }
    return PMS_ROLE_TIMED;
}

bool pms_event_serves_waits(const struct pms_recorded_event *event)
{
    return strstr(event->name, PMS_WAIT_EVENT_MARK) && special_role(event) != PMS_ROLE_NONE;
}

bool pms_event_is_perf_wait(const struct pms_recorded_event *event)
{
    return special_role(event) == PMS_ROLE_PERF_WAIT;
}

bool pms_event_packs_waits(const struct pms_recorded_event *event)
{
    return event->attr.sample_type & PERF_SAMPLE_RAW && pms_event_is_perf_wait(event);
}

bool pms_packed_wait_decode(struct pms_sample *sample, struct pms_sample_extras *extras)
{
    struct pms_cursor raw = pms_cursor_over(sample->raw, sample->raw_size);
    sample->pid = (int32_t)pms_cursor_u32(&raw);
    sample->tid = (int32_t)pms_cursor_u32(&raw);
    /* A wait that the kernel's side of perf wrote has the two the other way round. */
    if ((sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER) {
        int32_t thread = sample->pid;
        sample->pid = sample->tid;
        sample->tid = thread;
    }
    sample->misc = PERF_RECORD_MISC_USER;
    sample->period = pms_cursor_u64(&raw);
    extras->chain_length = pms_cursor_u64(&raw);
    extras->chain = pms_cursor_take(&raw, extras->chain_length, sizeof(uint64_t));
    if (raw.overrun)
        return false;
    sample->ip = extras->chain_length > 1 ? pms_load_u64(extras->chain + sizeof(uint64_t)) : 0;
    return true;
}

size_t pms_woken_thread_offset(const struct pms_perfdata_header *header)
{
    static const char name[] = "name: sched_waking\n", field[] = " pid;\toffset:";
    if (!header->tracing_size)
        return 0;
    const char *end = (const char *)header->tracing_data + header->tracing_size;
    const char *at = memmem(header->tracing_data, header->tracing_size, name, strlen(name));
    at = at ? memmem(at, (size_t)(end - at), field, strlen(field)) : NULL;
    if (!at)
        return 0;
    size_t offset = 0;
    for (at += strlen(field); at < end && *at >= '0' && *at <= '9' && offset < UINT16_MAX; at++)
        offset = offset * 10 + (size_t)(*at - '0');
    return offset;
}
