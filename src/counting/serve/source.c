#include "counting/serve/source.h"

#include "kernel/cgroup.h"

/* The share of its CPU time that a cgroup's counts may lack and still pass for whole. */
#define NEGLIGIBLE 0.01

static const char late_start[] = "the cgroup may have been busy before its counters could start";

struct pms_error *pms_series_source_open(struct pms_series_source *source,
                                         struct pms_request *request,
                                         const struct pms_target *target,
                                         struct pms_session_options options, const char *cgroup)
{
    if (cgroup)
        options.event_cgroups = (struct pms_strings){&cgroup, 1, 1};
    PMS_TRY(pms_session_open_with(request, target, &options, &source->session));
    if (cgroup)
        source->cgroup = pms_session_watched(source->session)->cgroups.items[0].name;
    return pms_session_start(source->session);
}

static double cpu_seconds(const struct pms_series_source *source)
{
    return pms_cgroup_cpu_seconds(pms_session_watched(source->session)->cgroups.items[0].fd);
}

void pms_series_source_check_start(struct pms_series_source *source)
{
    source->unobserved = cpu_seconds(source);
    source->lacks_start = source->unobserved != 0;
}

/* Where the kernel keeps no CPU time, a job is known to be observed only once it is seen to run. */
static void review_start(struct pms_series_source *source, const struct pms_result *result)
{
    if (source->lacks_start && source->unobserved > 0)
        source->lacks_start = !(source->unobserved < NEGLIGIBLE * cpu_seconds(source));
    else if (source->lacks_start)
        PMS_FOR_EACH (count, &result->counts)
            source->lacks_start &= !(count->cgroup && count->status == PMS_COUNTED && count->raw);
}

/* NULL for labels that have been given out before: a repeated series would spoil the scrape. */
static struct pms_error *claim_labels(struct pms_intern *given, struct pms_text *text,
                                      const char **labels)
{
    size_t id, known = given->entries.count;
    PMS_TRY(pms_text_check(text));
    PMS_TRY(pms_intern_add(given, text->bytes, text->length, &id));
    *labels = id < known ? NULL : pms_intern_text(given, id);
    return NULL;
}

static void start_labels(const struct pms_series_source *source, const struct pms_result *result,
                         const char *const name[2], const char *pmu, const char *scope,
                         struct pms_text *text)
{
    text->length = 0;
    pms_labels_add(text, name[0], name[1]);
    pms_labels_add(text, "pmu", pmu);
    pms_labels_add(text, "cgroup", source->cgroup);
    pms_labels_add_scope(text, result->scope_kind, scope);
}

static struct pms_error *name_series(struct pms_series_source *source,
                                     const struct pms_result *result)
{
    PMS_SCOPED(pms_text_release) struct pms_text text = {0};
    PMS_TRY(pms_vector_reserve(&source->series, result->counts.count - source->series.count));
    while (source->series.count < result->counts.count) {
        const struct pms_count *count = &result->counts.items[source->series.count];
        struct pms_event_series series = {.coverage = PMS_NO_VALUE};
        series.family = pms_family_for_unit(count->unit, &series.factor);
        start_labels(source, result, (const char *[]){"event", count->event}, count->pmu,
                     count->scope, &text);
        pms_labels_add(&text, "unit", series.family == PMS_FAMILY_EVENTS ? count->unit : NULL);
        pms_labels_add(&text, "mode", count->user_only ? "user" : NULL);
        PMS_TRY(claim_labels(&source->labels, &text, &series.labels));
        source->series.items[source->series.count++] = series;
    }
    return NULL;
}

static struct pms_error *keep_metrics(struct pms_series_source *source,
                                      const struct pms_result *result)
{
    PMS_SCOPED(pms_text_release) struct pms_text text = {0};
    PMS_SCOPED(pms_intern_release) struct pms_intern given = {0};
    for (size_t i = 0; i < PMS_FAMILIES; i++)
        source->metrics.samples[i].length = 0;
    PMS_FOR_EACH (metric, &result->metrics) {
        const char *labels;
        start_labels(source, result, (const char *[]){"metric", metric->metric}, metric->pmu,
                     metric->scope, &text);
        pms_labels_add(&text, "unit", metric->unit);
        PMS_TRY(claim_labels(&given, &text, &labels));
        if (!labels)
            continue;
        /* A later window is whole, whatever came before the first. */
        bool unobserved = source->lacks_start && !source->has_window;
        bool ok = metric->status == PMS_METRIC_OK && !unobserved;
        pms_families_add(&source->metrics, PMS_FAMILY_METRIC_FAILED, labels, NULL, !ok);
        if (ok)
            pms_families_add(&source->metrics, PMS_FAMILY_METRIC, labels, NULL, metric->value);
        else
            pms_families_add(
                &source->metrics, PMS_FAMILY_METRIC_FAILURE, labels,
                pms_metric_status_name(unobserved ? PMS_METRIC_MISSING_INPUT : metric->status), 1);
    }
    return NULL;
}

static bool works(const struct pms_count *count)
{
    return !count->reason || count->idle;
}

static double value_of(const struct pms_event_series *series, const struct pms_count *count)
{
    return count->status == PMS_COUNTED ? count->value * series->factor : 0;
}

struct pms_error *pms_series_source_end_window(struct pms_series_source *source)
{
    const struct pms_result *result;
    PMS_TRY(pms_session_read_interval(source->session, &result));
    PMS_TRY(name_series(source, result));
    const struct pms_count *count = result->counts.items;
    PMS_FOR_EACH (series, &source->series) {
        series->settled += value_of(series, count);
        series->coverage = count->idle ? PMS_NO_VALUE : count->coverage;
        series->works = works(count++);
    }
    review_start(source, result);
    PMS_TRY(keep_metrics(source, result));
    source->has_window = true;
    return NULL;
}

static void expose(const struct pms_series_source *source, struct pms_event_series *series,
                   const struct pms_count *count, struct pms_families *families)
{
    /* Early in a window, an event may just be waiting for its turn on a counter. */
    bool counts = works(count) || series->works, good = counts && !source->lacks_start;
    /* An estimate of the unfinished window can shrink, and a counter must not. */
    series->shown = PMS_MAX(series->shown, series->settled + value_of(series, count));
    if (good || series->shown > 0)
        pms_families_add(families, series->family, series->labels, NULL, series->shown);
    double coverage = source->has_window ? series->coverage
                      : count->idle      ? PMS_NO_VALUE
                                         : count->coverage;
    if (!__builtin_isnan(coverage))
        pms_families_add(families, PMS_FAMILY_COVERAGE, series->labels, NULL, coverage);
    pms_families_add(families, PMS_FAMILY_EVENT_FAILED, series->labels, NULL, !good);
    if (!good)
        pms_families_add(families, PMS_FAMILY_EVENT_FAILURE, series->labels,
                         counts ? late_start : count->reason, 1);
}

static struct pms_error *expose_unobserved(const struct pms_series_source *source,
                                           struct pms_families *families)
{
    PMS_SCOPED(pms_text_release) struct pms_text labels = {0};
    pms_labels_add(&labels, "cgroup", source->cgroup);
    pms_families_add(families, PMS_FAMILY_UNOBSERVED, pms_text_string(&labels), NULL,
                     source->unobserved);
    return pms_text_check(&labels);
}

struct pms_error *pms_series_source_scrape(struct pms_series_source *source,
                                           struct pms_families *families)
{
    const struct pms_result *result;
    PMS_TRY(pms_session_peek_interval(source->session, &result));
    PMS_TRY(name_series(source, result));
    review_start(source, result);
    if (source->unobserved > 0)
        PMS_TRY(expose_unobserved(source, families));
    if (!source->has_window)
        PMS_TRY(keep_metrics(source, result));
    for (size_t i = 0; i < source->series.count; i++)
        if (source->series.items[i].labels)
            expose(source, &source->series.items[i], &result->counts.items[i], families);
    for (size_t i = 0; i < PMS_FAMILIES; i++) {
        const struct pms_text *kept = &source->metrics.samples[i];
        PMS_TRY(pms_text_check(kept));
        pms_text_append(&families->samples[i], kept->bytes, kept->length);
    }
    return NULL;
}

void pms_series_source_release(struct pms_series_source *source)
{
    pms_session_free(source->session);
    pms_vector_release(&source->series);
    pms_intern_release(&source->labels);
    pms_families_release(&source->metrics);
    *source = (struct pms_series_source){0};
}
