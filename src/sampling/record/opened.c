#include "sampling/record/opened.h"

#include "kernel/switching.h"
#include "sampling/perfdata/layout.h"

enum { LARGEST_GROUP_READ = 16384 };

struct switching {
    const struct pms_opened *opened;
    const struct pms_selection *selection;
    size_t sampler;
    bool on;
};

static struct pms_error *switch_groups(void *caller)
{
    const struct switching *switching = caller;
    PMS_FOR_EACH (event, &switching->opened->events) {
        const struct pms_sampler *sampler = &switching->selection->samplers.items[event->sampler];
        if (sampler->leader != event->sampler ||
            (switching->sampler != PMS_NONE && event->sampler != switching->sampler) ||
            (switching->on && !pms_opened_starts_on(switching->opened, event->duty)))
            continue;
        int result = pms_perf_enable(event->fd, switching->on);
        if (result < 0 && switching->on)
            return pms_error_system(-result, "cannot start %s", sampler->name);
    }
    if (switching->on && switching->sampler == PMS_NONE)
        pms_opened_stir_groups(switching->opened, !switching->opened->starts_busy);
    return NULL;
}

struct pms_error *pms_opened_enable(const struct pms_opened *opened,
                                    const struct pms_selection *selection, size_t sampler, bool on)
{
    struct switching switching = {opened, selection, sampler, on};
    PMS_TRY(switch_groups(&switching));
    return on ? pms_switch_latecomers(&opened->watched, switch_groups, &switching) : NULL;
}

void pms_opened_switch_duty(const struct pms_opened *opened, enum pms_sampler_duty duty, bool on)
{
    PMS_FOR_EACH (event, &opened->events)
        if (event->duty == duty)
            pms_perf_enable(event->fd, on);
}

void pms_opened_stir_groups(const struct pms_opened *opened, bool calm)
{
    PMS_FOR_EACH (event, &opened->events) {
        if (!event->stirs_group)
            continue;
        pms_perf_enable(event->fd, !calm);
        pms_perf_enable(event->fd, calm);
    }
}

struct pms_event_tally pms_opened_tally(const struct pms_opened *opened,
                                        const struct pms_selection *selection, size_t index)
{
    const struct pms_sampler *sampler = &selection->samplers.items[index];
    uint64_t format = sampler->attr.fields.read_format,
             words[LARGEST_GROUP_READ / sizeof(uint64_t)];
    /* The count, both times, the id, the losses; or the size, both times, and three words each. */
    size_t lost_at = format & PERF_FORMAT_GROUP ? 5 + 3 * (index - sampler->leader) : 4;
    struct pms_event_tally tally = {0};
    PMS_FOR_EACH (event, &opened->events) {
        ssize_t size = event->sampler == index ? read(event->fd, words, sizeof(words)) : 0;
        if (size <= 0)
            continue;
        tally.enabled += words[1];
        tally.running += words[2];
        tally.lost += format & PMS_FORMAT_LOST ? words[lost_at] : 0;
    }
    return tally;
}

void pms_opened_release(struct pms_opened *opened)
{
    pms_rings_release(&opened->rings);
    pms_vector_release(&opened->events);
    pms_watched_release(&opened->watched);
}
