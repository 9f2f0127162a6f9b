#include "counting/saved/appended.h"

/* How far two counters of one event may differ in one run: a share, and a few events or ns. */
#define SLACK 0.05
#define FEW_EVENTS 10.0
#define FEW_NANOSECONDS 20000.0

/* Equal strings have one address. */
static bool same_row(const struct pms_count *a, const struct pms_count *b)
{
    return a->event == b->event && a->scope == b->scope && a->cgroup == b->cgroup &&
           a->pmu == b->pmu;
}

static uint64_t key_of(const struct pms_count *row)
{
    const void *names[] = {row->event, row->scope, row->cgroup, row->pmu};
    return pms_hash_bytes(names, sizeof(names));
}

/* The length of the shortest list of rows that, repeated, gives them all. */
static struct pms_error *find_period(const struct pms_count *rows, size_t count, size_t *period)
{
    /* For each row, the longest start of the list that also ends there. */
    PMS_FREED size_t *overlap = PMS_NEED(calloc(count, sizeof(size_t)));
    for (size_t i = 1, length = 0; i < count; i++) {
        while (length && !same_row(&rows[i], &rows[length]))
            length = overlap[length - 1];
        overlap[i] = length += same_row(&rows[i], &rows[length]);
    }
    *period = count - overlap[count - 1];
    return NULL;
}

static bool has_time(const struct pms_count *row)
{
    return row->status == PMS_COUNTED && row->enabled_ns;
}

static bool enabled_differs(const struct pms_count *a, const struct pms_count *b)
{
    return has_time(a) && has_time(b) && !pms_saved_enabled_alike(a, b, SLACK, FEW_NANOSECONDS);
}

static bool cannot_share_run(const struct pms_count *a, const struct pms_count *b)
{
    return enabled_differs(a, b) ||
           (a->coverage == 1 && b->coverage == 1 &&
            __builtin_fabs(a->value - b->value) > SLACK * PMS_MAX(a->value, b->value) + FEW_EVENTS);
}

/* Whether all of a run's rows so far, at least two, come again from `at` on. */
static bool starts_over(const struct pms_count *rows, size_t start, size_t at, size_t count)
{
    size_t length = at - start, same = 0;
    if (length < 2 || at + length > count)
        return false;
    while (same < length && same_row(&rows[start + same], &rows[at + same]))
        same++;
    return same == length;
}

/* The rows `earlier` and `later` are of two runs. Those between go by how long they were on. */
static struct pms_error *find_border(const struct pms_saved *saved, size_t start, size_t earlier,
                                     size_t later, size_t *border)
{
    const struct pms_count *rows = saved->result.counts.items;
    for (*border = later; *border > earlier + 1; --*border) {
        const struct pms_count *row = &rows[*border - 1];
        bool not_earlier = enabled_differs(row, &rows[earlier]),
             not_later = enabled_differs(row, &rows[later]);
        if (not_earlier && !not_later)
            continue;
        if (earlier == start || (not_later && !not_earlier))
            break;
        return pms_error_new(PMS_ERROR_INVALID,
                             "%s has %.100s from two runs, and nothing shows which of them %.100s "
                             "belongs to; put a line '# started on' before each run",
                             saved->name, rows[later].event, row->event);
    }
    return NULL;
}

static struct pms_error *find_unlike_runs(const struct pms_saved *saved, struct pms_indexes *starts)
{
    const struct pms_count *rows = saved->result.counts.items;
    size_t count = saved->result.counts.count;
    /* Under a heading of perf's, only a run that begins again is another. */
    bool has_heading = saved->bounds == PMS_RUN_STARTED;
    PMS_SCOPED(pms_map_release) struct pms_map latest = {0};
    for (size_t at = 0, start = 0; at < count; at++) {
        size_t earlier = pms_map_get(&latest, key_of(&rows[at]));
        PMS_TRY(pms_map_put(&latest, key_of(&rows[at]), at));
        if (earlier == PMS_NONE || earlier < start)
            continue;
        if (starts_over(rows, start, at, count))
            start = at;
        else if (cannot_share_run(&rows[earlier], &rows[at]) && (earlier == start || !has_heading))
            PMS_TRY(find_border(saved, start, earlier, at, &start));
        else
            continue;
        PMS_TRY(pms_vector_push(starts, start));
    }
    return NULL;
}

struct pms_error *pms_saved_find_runs(const struct pms_saved *saved, struct pms_indexes *starts)
{
    size_t count = saved->result.counts.count, period;
    if (count < 2 || saved->result.is_interval || saved->bounds == PMS_RUN_ENCLOSED)
        return NULL;
    PMS_TRY(find_period(saved->result.counts.items, count, &period));
    if (period > count / 2)
        return find_unlike_runs(saved, starts);
    for (size_t start = period; start < count; start += period)
        PMS_TRY(pms_vector_push(starts, start));
    return NULL;
}
