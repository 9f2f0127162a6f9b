#include "counting/compare/missed.h"

#include <math.h>

/* A session's own note begins with the same words. */
static const char note[] = "most of the command's CPU time was not counted";

/* In seconds. */
#define MARGIN 0.002

bool pms_counting_missed_much(const struct pms_result *result)
{
    PMS_FOR_EACH (said, &result->notes)
        if (pms_starts_with(*said, note))
            return true;
    return false;
}

static double watched_time(const struct pms_result *result)
{
    uint64_t longest = 0;
    PMS_FOR_EACH (count, &result->counts)
        if (count->status == PMS_COUNTED && !pms_equal(count->pmu ?: "", "tool"))
            longest = PMS_MAX(longest, count->enabled_ns);
    return longest ? (double)longest / 1e9 : NAN;
}

static double unwatched_time(const struct pms_result *result)
{
    return result->usage.user + result->usage.system - watched_time(result);
}

struct pms_error *pms_note_missed_counting(struct pms_repeat *repeats, size_t count)
{
    double usual = INFINITY;
    for (size_t i = 0; i < count; i++)
        usual = fmin(usual, unwatched_time(&repeats[i].total));
    for (size_t i = 0; i < count; i++) {
        struct pms_result *total = &repeats[i].total;
        if (unwatched_time(total) > watched_time(total) + 2 * fmax(usual, 0) + MARGIN &&
            !pms_counting_missed_much(total))
            PMS_TRY(pms_vector_push(&total->notes, note));
    }
    return NULL;
}
