#include "sampling/record/churn.h"

#include <inttypes.h>

#include "base/clock.h"
#include "sampling/perfdata/header.h"

enum { FEWEST_EXITS = 100, FEWEST_SAMPLES_OF_A_THREAD = 8, WAKE_NS = 65, NOTABLE_PERCENT = 10 };

/* A thread's event starts with the thread, and so strikes each at the same points of its work. */
static struct pms_error *review_brevity(struct pms_selection *selection, uint64_t exits,
                                        uint64_t running)
{
    const struct perf_event_attr *attr = &selection->samplers.items[0].attr.fields;
    bool follows_time = pms_event_is_clock(attr) || (attr->type == PERF_TYPE_HARDWARE &&
                                                     attr->config == PERF_COUNT_HW_CPU_CYCLES);
    double each = (double)running / (double)exits;
    if (selection->sampling.waits || !attr->freq || !follows_time ||
        each * (double)attr->sample_freq >= FEWEST_SAMPLES_OF_A_THREAD * (double)PMS_SECOND)
        return NULL;
    return pms_selection_note(
        selection,
        pms_arena_printf(&selection->arena,
                         "%" PRIu64 " threads ran for %.2f ms each on average, so the samples miss "
                         "much of their work\n'pmuscope profile' and --off-cpu cover such threads",
                         exits, each / PMS_MILLISECOND));
}

/* As a thread ends, each of its events makes the kernel wake every event that shares its ring. */
static struct pms_error *review_cost(struct pms_selection *selection,
                                     const struct pms_opened *opened, uint64_t exits,
                                     uint64_t running)
{
    double events = (double)opened->events.count, threads = (double)opened->watched.threads.count;
    double each = events / threads * events / (double)opened->rings.rings.count * WAKE_NS;
    if (threads < 2 || each * (double)exits * 100 < (double)running * NOTABLE_PERCENT)
        return NULL;
    return pms_selection_note(
        selection,
        pms_arena_printf(
            &selection->arena,
            "with %.0f threads attached, the kernel took about %.2f ms longer to end each new "
            "one\nname fewer processes, or record with -a or -G, which cost none of that",
            threads, each / PMS_MILLISECOND));
}

struct pms_error *pms_review_churn(struct pms_selection *selection, const struct pms_opened *opened,
                                   uint64_t exits, uint64_t running)
{
    if (exits < FEWEST_EXITS || !running || !selection->samplers.items[0].attr.fields.inherit)
        return NULL;
    return review_brevity(selection, exits, running)
               ?: review_cost(selection, opened, exits, running);
}
