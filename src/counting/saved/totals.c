#include "counting/saved/totals.h"

#include "base/clock.h"
#include "counting/saved/implied.h"
#include "counting/saved/merged.h"

/* How near a total must be to the sum of the intervals before it, to be their summary. */
#define SLACK 0.01

static const char missed_intervals[] = "it was not counted in some intervals";

struct pms_error *pms_saved_pick_run(const struct pms_result *all, size_t index,
                                     struct pms_result *run)
{
    run->scope_kind = all->scope_kind;
    run->usage = all->runs.items[index];
    PMS_FOR_EACH (row, &all->counts) {
        struct pms_count count = *row;
        if (count.runs.count)
            count.value = count.runs.values[index];
        if (count.status == PMS_COUNTED && __builtin_isnan(count.value))
            count.status = PMS_NOT_COUNTED;
        PMS_TRY(pms_vector_push(&run->counts, count));
    }
    PMS_FOR_EACH (row, &all->metrics) {
        /* The ratios that stat adds beside its counts are computed from the means alone. */
        if (!row->runs.count)
            continue;
        PMS_TRY(pms_vector_push(&run->metrics, *row));
        pms_vector_last(&run->metrics)->value = row->runs.values[index];
    }
    return NULL;
}

/* The end of the rows that share the scope of the one at `first`. Sets `ran` if any counted. */
static size_t end_of_scope(const struct pms_result *result, size_t first, bool *ran)
{
    const struct pms_count *rows = result->counts.items;
    size_t end = first;
    for (*ran = false; end < result->counts.count && rows[end].scope == rows[first].scope &&
                       rows[end].cgroup == rows[first].cgroup;
         end++)
        *ran |= rows[end].status == PMS_COUNTED && !pms_saved_is_tool(rows[end].event);
    return end;
}

struct pms_error *pms_intervals_add(struct pms_repeat *intervals, const struct pms_result *interval)
{
    PMS_SCOPED(pms_result_release)
    struct pms_result counts = {interval->scope_kind, .usage = interval->usage};
    bool ran = false;
    for (size_t i = 0, end = 0; i < interval->counts.count; i++) {
        struct pms_count row = interval->counts.items[i];
        if (i == end)
            end = end_of_scope(interval, i, &ran);
        /* While the target sleeps, nothing is missed. */
        if (row.status == PMS_NOT_COUNTED)
            row.reason = ran && !row.idle ? missed_intervals : NULL;
        PMS_TRY(pms_vector_push(&counts.counts, row));
    }
    return pms_repeat_add(intervals, &counts);
}

struct pms_error *pms_intervals_finish(struct pms_repeat *intervals)
{
    struct pms_result *sum = &intervals->total;
    PMS_TRY(pms_repeat_finish(intervals));
    PMS_FOR_EACH (count, &sum->counts) {
        size_t counted = pms_runs_summarise(count->runs).count;
        count->value *= (double)counted;
        count->raw *= counted;
        count->runs = (struct pms_runs){0};
    }
    sum->usage.elapsed *= (double)sum->runs.count;
    sum->runs.count = 0;
    return NULL;
}

/* One key for the rows of a scope that share a PMU. On mixed cores a task may leave one idle. */
static uint64_t kin_of(const struct pms_count *row)
{
    const char *slash = strchr(row->event, '/'), *pmu = row->pmu ? row->pmu : row->event;
    size_t length = row->pmu ? strlen(pmu) : slash ? (size_t)(slash - pmu) : 0;
    uint64_t words[] = {(uintptr_t)row->scope, (uintptr_t)row->cgroup,
                        pms_hash_bytes(pmu, length == 3 && !memcmp(pmu, "cpu", 3) ? 0 : length)};
    return pms_hash_bytes(words, sizeof(words));
}

/* A row's value becomes the time that it saw, or less than zero for the time that it missed. */
struct pms_error *pms_intervals_time(struct pms_repeat *times, const struct pms_result *interval)
{
    PMS_SCOPED(pms_map_release) struct pms_map busy_ns = {0};
    double elapsed = interval->usage.elapsed > 0 ? interval->usage.elapsed : 1;
    PMS_FOR_EACH (row, &interval->counts)
        if (row->value > 0 && !pms_saved_is_tool(row->event))
            PMS_TRY(pms_map_put(&busy_ns, kin_of(row),
                                row->enabled_ns ?: pms_saved_round(elapsed * PMS_SECOND)));
    PMS_SCOPED(pms_result_release) struct pms_result timed = {0};
    PMS_FOR_EACH (row, &interval->counts) {
        size_t busy = pms_map_get(&busy_ns, kin_of(row));
        double time = (double)(busy == PMS_NONE ? row->enabled_ns : busy);
        PMS_TRY(pms_vector_push(&timed.counts, *row));
        pms_vector_last(&timed.counts)->value = row->status == PMS_COUNTED ? time : -time;
    }
    return pms_repeat_add(times, &timed);
}

struct pms_error *pms_intervals_fill_gaps(struct pms_result *sum, struct pms_repeat *times)
{
    PMS_SCOPED(pms_repeat_release) struct pms_repeat taken = *times;
    *times = (struct pms_repeat){0};
    PMS_TRY(pms_repeat_finish(&taken));
    for (size_t i = 0; i < PMS_MIN(sum->counts.count, taken.total.counts.count); i++) {
        struct pms_count *count = &sum->counts.items[i];
        struct pms_runs each = taken.total.counts.items[i].runs;
        double seen = 0, missed = 0;
        for (const double *time = each.values; time < each.values + each.count; time++) {
            seen += *time > 0 ? *time : 0;
            missed -= *time < 0 ? *time : 0;
        }
        if (seen > 0 && missed > 0) {
            count->value *= (seen + missed) / seen;
            count->coverage *= seen / (seen + missed);
            /* It is now an estimate of the whole, and no metric takes a count that is a part. */
            if (count->reason && pms_equal(count->reason, missed_intervals))
                count->reason = NULL;
        }
    }
    return NULL;
}

struct gathering {
    struct pms_repeat *runs;
    struct pms_repeat intervals;
    /* Beside each result in `runs`: how many runs it stands for, and its errors in their place. */
    PMS_VECTOR(double) weights;
    struct pms_repeat errors;
    bool has_means, titles_differ;
    const char *title;
    struct pms_result scratch;
    struct pms_stated_runs stated; /* of the counts in `scratch` */
};

static void release_gathering(struct gathering *gathering)
{
    pms_repeat_release(&gathering->intervals);
    pms_vector_release(&gathering->weights);
    pms_repeat_release(&gathering->errors);
    pms_result_release(&gathering->scratch);
    pms_vector_release(&gathering->stated.errors);
}

static struct pms_error *add_run(struct gathering *gathering, const struct pms_result *run,
                                 const struct pms_stated_runs *stated)
{
    if (gathering->weights.count == PMS_MAX_RUNS)
        return pms_error_new(PMS_ERROR_LIMIT, "a file may hold at most %d runs", PMS_MAX_RUNS);
    bool is_mean = stated && stated->runs > 1;
    gathering->has_means |= is_mean;
    PMS_TRY(pms_vector_push(&gathering->weights, is_mean ? (double)stated->runs : 1));
    PMS_SCOPED(pms_result_release)
    struct pms_result errors = {.usage.elapsed = is_mean ? stated->elapsed_error : 0};
    for (size_t i = 0; i < run->counts.count; i++) {
        PMS_TRY(pms_vector_push(&errors.counts, run->counts.items[i]));
        errors.counts.items[i].value = is_mean ? stated->errors.items[i] : 0;
    }
    PMS_TRY(pms_repeat_add(&gathering->errors, &errors));
    return pms_repeat_add(gathering->runs, run);
}

static double sum_of(const struct pms_result *result, const char *event)
{
    double sum = 0;
    PMS_FOR_EACH (row, &result->counts)
        if (row->status == PMS_COUNTED && pms_equal(row->event, event))
            sum += row->value;
    return sum;
}

static bool is_summary(const struct pms_result *total, const struct pms_result *intervals)
{
    enum { ENOUGH_ROWS = 16 };
    bool any_counted = false;
    for (size_t i = 0; i < PMS_MIN(intervals->counts.count, ENOUGH_ROWS); i++) {
        const char *event = intervals->counts.items[i].event;
        double summed = sum_of(intervals, event);
        if (summed > 0 && __builtin_fabs(sum_of(total, event) - summed) <= SLACK * summed)
            return true;
        any_counted |= summed > 0;
    }
    return !any_counted;
}

/* `next` follows the intervals so far, and may be their summary, which then stands for them. */
static struct pms_error *end_intervals(struct gathering *gathering, const struct pms_result *next,
                                       double *elapsed)
{
    PMS_SCOPED(pms_repeat_release) struct pms_repeat intervals = gathering->intervals;
    gathering->intervals = (struct pms_repeat){0};
    if (!intervals.total.runs.count)
        return NULL;
    PMS_TRY(pms_intervals_finish(&intervals));
    if (next && is_summary(next, &intervals.total)) {
        *elapsed = intervals.total.usage.elapsed;
        return NULL;
    }
    /* A sum with gaps would look like an improvement. */
    PMS_FOR_EACH (count, &intervals.total.counts) {
        if (count->reason && count->status == PMS_COUNTED) {
            count->status = PMS_NOT_COUNTED;
            count->value = PMS_NO_VALUE;
        }
    }
    return add_run(gathering, &intervals.total, NULL);
}

static struct pms_error *add_result(struct gathering *gathering, const struct pms_saved *saved,
                                    const struct pms_result *result)
{
    struct pms_result run = *result;
    gathering->titles_differ |=
        gathering->title && saved->title && gathering->title != saved->title;
    gathering->title = saved->title ?: gathering->title;
    double elapsed = PMS_NO_VALUE;
    if (!result->is_interval || saved->begins_run)
        PMS_TRY(end_intervals(gathering, saved->begins_run ? NULL : result, &elapsed));
    struct pms_stated_runs *stated = &gathering->stated;
    stated->runs = saved->stated.runs;
    stated->elapsed_error = saved->stated.elapsed_error;
    stated->errors.count = 0;
    pms_result_clear(&gathering->scratch);
    if (!result->runs.count) {
        PMS_TRY(pms_saved_merge_types(saved, &gathering->scratch, &stated->errors));
        run.counts = gathering->scratch.counts;
    }
    if (result->is_interval)
        return pms_intervals_add(&gathering->intervals, &run);
    if (__builtin_isnan(run.usage.elapsed))
        run.usage.elapsed = elapsed;
    if (!result->runs.count)
        return add_run(gathering, &run, stated);
    for (size_t i = 0; i < result->runs.count; i++) {
        struct pms_result *one = &gathering->scratch;
        pms_result_clear(one);
        PMS_TRY(pms_saved_pick_run(result, i, one));
        if (result->usage.exit_status > 0)
            one->usage.exit_status = result->usage.exit_status;
        PMS_FOR_EACH (note, &result->notes)
            PMS_TRY(pms_vector_push(&one->notes, *note));
        PMS_TRY(add_run(gathering, one, NULL));
    }
    return NULL;
}

/* Of all the runs behind several means, each with its standard error. */
static struct pms_summary pool(const double *means, const double *errors, const double *weights,
                               size_t count)
{
    double runs = 0, sum = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        runs += weights[i];
        sum += weights[i] * means[i];
    }
    for (size_t i = 0; i < count; i++) {
        double step = means[i] - sum / runs;
        squares += weights[i] * (step * step + errors[i] * errors[i] * (weights[i] - 1));
    }
    struct pms_summary summary = {(size_t)runs, sum / runs, __builtin_sqrt(squares / (runs - 1))};
    return __builtin_isfinite(summary.stddev) ? summary : (struct pms_summary){0};
}

static struct pms_error *pool_means(struct gathering *gathering, struct pms_saved_runs *runs)
{
    const struct pms_result *total = &runs->all.total;
    const struct pms_result *errors = &gathering->errors.total;
    const double *weights = gathering->weights.items;
    size_t count = total->runs.count;
    PMS_TRY(pms_repeat_finish(&gathering->errors));
    for (size_t i = 0; i < total->counts.count; i++)
        PMS_TRY(pms_vector_push(&runs->stated_counts,
                                pool(total->counts.items[i].runs.values,
                                     errors->counts.items[i].runs.values, weights, count)));
    PMS_FREED double *times = PMS_NEED(calloc(count + 1, 2 * sizeof(double)));
    for (size_t i = 0; i < count; i++) {
        times[i] = total->runs.items[i].elapsed;
        times[count + i] = errors->runs.items[i].elapsed;
    }
    runs->stated_elapsed = pool(times, times + count, weights, count);
    return NULL;
}

struct pms_error *pms_saved_gather(struct pms_saved *saved, struct pms_saved_runs *runs)
{
    PMS_SCOPED(release_gathering) struct gathering gathering = {&runs->all};
    const struct pms_result *result;
    do {
        PMS_TRY(pms_saved_next(saved, &result));
        PMS_TRY(result ? add_result(&gathering, saved, result)
                       : end_intervals(&gathering, NULL, NULL));
    } while (result);
    PMS_TRY(pms_repeat_finish(&runs->all));
    if (gathering.titles_differ)
        PMS_TRY(pms_vector_push(
            &runs->all.total.notes,
            PMS_NEED(pms_arena_printf(
                &runs->all.total.arena,
                "%s holds runs of different commands, which were taken together", saved->name))));
    return gathering.has_means ? pool_means(&gathering, runs) : NULL;
}

void pms_saved_runs_release(struct pms_saved_runs *runs)
{
    pms_repeat_release(&runs->all);
    pms_vector_release(&runs->stated_counts);
}
