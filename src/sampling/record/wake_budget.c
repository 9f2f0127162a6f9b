#include "sampling/record/wake_budget.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/file.h"

/* A copy's cost was measured with 2,400 tracepoints. A pool of threads may start on any machine. */
enum { COPY_NS = 17000, FREE_BIRTHS = 100, ALLOWED_PERCENT = 2 };
#define FREE_TIME (20 * PMS_MILLISECOND)

static bool is_inherited_wake(const struct pms_sampler *sampler)
{
    return sampler->serves_waits && sampler->attr.fields.type == PERF_TYPE_TRACEPOINT &&
           sampler->attr.fields.inherit;
}

/* An event of the same tracepoint, on this thread and for none of its children. */
static int open_placeholder(const struct pms_sampler *sampler)
{
    union pms_attr attr = sampler->attr;
    attr.fields.inherit = attr.fields.enable_on_exec = 0;
    return pms_perf_open(&attr, (struct pms_open_site){0, -1, -1}, -1);
}

/*
 * The rings own the descriptors, so each becomes a duplicate of a placeholder. That also keeps the
 * tracepoint in use, as closing its last event takes longer than a ring takes to fill.
 */
static bool close_wakes(const struct pms_selection *selection, struct pms_opened *opened)
{
    PMS_CLOSED int placeholder = -1;
    size_t kept = 0;
    PMS_FOR_EACH (event, &opened->events) {
        const struct pms_sampler *sampler = &selection->samplers.items[event->sampler];
        if (!is_inherited_wake(sampler)) {
            opened->events.items[kept++] = *event;
            continue;
        }
        if (placeholder < 0 && (placeholder = open_placeholder(sampler)) < 0)
            return false;
        dup3(placeholder, event->fd, O_CLOEXEC);
    }
    opened->events.count = kept;
    return true;
}

struct pms_error *pms_wake_budget_review(struct pms_wake_budget *budget, uint64_t elapsed,
                                         struct pms_selection *selection, struct pms_opened *opened)
{
    if (budget->is_spent || budget->births <= FREE_BIRTHS || !opened->watched.threads.count)
        return NULL;
    uint64_t copies = 0;
    PMS_FOR_EACH (sampler, &selection->samplers)
        copies += is_inherited_wake(sampler) ? opened->rings.rings.count : 0;
    if (budget->births * copies * COPY_NS <= FREE_TIME + elapsed / 100 * ALLOWED_PERCENT)
        return NULL;
    budget->is_spent = true;
    if (!close_wakes(selection, opened))
        return NULL;
    return pms_selection_note(selection, "threads started too fast to go on recording wake-ups, so "
                                         "the later waits name no waker");
}
