/* Reads back what `stat --format json` wrote. */
#include "counting/saved/reader.h"

#define NEWEST_VERSION 1

static uint64_t member_count(json_object *object, const char *key)
{
    json_object *member = pms_member(object, key, json_type_int);
    return member ? json_object_get_uint64(member)
                  : pms_saved_round(pms_json_member_real(object, key, 0));
}

static bool member_flag(json_object *object, const char *key)
{
    return json_object_get_boolean(pms_member(object, key, json_type_boolean));
}

static struct pms_usage read_usage(json_object *object)
{
    return (struct pms_usage){pms_json_member_real(object, "elapsed", PMS_NO_VALUE),
                              pms_json_member_real(object, "user", PMS_NO_VALUE),
                              pms_json_member_real(object, "system", PMS_NO_VALUE),
                              pms_json_member_real(object, "peak_memory", PMS_NO_VALUE),
                              pms_json_member_real(object, "exit_status", PMS_NO_VALUE)};
}

static struct pms_error *read_runs(struct pms_saved *saved, json_object *row, struct pms_runs *runs)
{
    json_object *array = pms_member(row, "runs", json_type_array);
    if (!array)
        return NULL;
    runs->count = json_object_array_length(array);
    if (runs->count != saved->result.runs.count)
        return pms_saved_mistake(saved, "a row has %zu runs, and the document %zu", runs->count,
                                 saved->result.runs.count);
    double *values = PMS_NEED(pms_arena_new(&saved->result.arena, double, runs->count));
    PMS_FOR_EACH_ELEMENT(i, array)
    {
        json_object *value = json_object_array_get_idx(array, i);
        values[i] = pms_element_real(value, PMS_NO_VALUE);
        if (value && __builtin_isnan(values[i]))
            return pms_saved_mistake(saved, "run %zu of a row is neither a number nor null", i + 1);
    }
    runs->values = values;
    return NULL;
}

static struct pms_error *read_count(struct pms_saved *saved, json_object *row)
{
    struct pms_count count = {
        .scope = pms_json_member_string(row, "scope", "all"),
        .cgroup = pms_json_member_string(row, "cgroup", NULL),
        .event = pms_json_member_string(row, "event", ""),
        .pmu = pms_json_member_string(row, "pmu", NULL),
        .value = pms_json_member_real(row, "value", PMS_NO_VALUE),
        .raw = member_count(row, "raw"),
        .coverage = pms_json_member_real(row, "coverage", 1),
        .unit = pms_json_member_string(row, "unit", ""),
        .reason = pms_json_member_string(row, "reason", NULL),
        .enabled_ns = member_count(row, "enabled_ns"),
        .running_ns = member_count(row, "running_ns"),
        .cpus = (unsigned)member_count(row, "cpus"),
        .sources = (unsigned)member_count(row, "sources"),
        .user_only = member_flag(row, "user_only"),
    };
    if (!*count.event)
        return pms_saved_mistake(saved, "a count has no \"event\"");
    const char *status = pms_json_member_string(row, "status", "counted");
    while (!pms_equal(status, pms_count_status_name(count.status)))
        if (count.status++ == PMS_UNSUPPORTED)
            return pms_saved_mistake(saved, "%.100s has the unknown status '%.40s'", count.event,
                                     status);
    if (count.status != PMS_COUNTED)
        count.value = PMS_NO_VALUE;
    else if (__builtin_isnan(count.value))
        return pms_saved_mistake(saved, "%.100s is called counted, but has no value", count.event);
    PMS_TRY(read_runs(saved, row, &count.runs));
    return pms_saved_add_count(saved, count);
}

static struct pms_error *read_metric(struct pms_saved *saved, json_object *row)
{
    struct pms_metric_value metric = {
        .scope = pms_json_member_string(row, "scope", "all"),
        .cgroup = pms_json_member_string(row, "cgroup", NULL),
        .metric = pms_json_member_string(row, "metric", ""),
        .pmu = pms_json_member_string(row, "pmu", NULL),
        .value = pms_json_member_real(row, "value", PMS_NO_VALUE),
        .unit = pms_json_member_string(row, "unit", ""),
        .reason = pms_json_member_string(row, "reason", NULL),
        .coverage = pms_json_member_real(row, "coverage", 1),
    };
    if (!*metric.metric)
        return pms_saved_mistake(saved, "a metric has no name");
    if (__builtin_isnan(metric.value))
        metric.status = PMS_METRIC_MISSING_INPUT;
    else if (!pms_equal(pms_json_member_string(row, "status", "ok"), "ok"))
        metric.status = PMS_METRIC_OUT_OF_RANGE;
    else
        metric.over_threshold = member_flag(row, "over_threshold");
    const char **texts[] = {&metric.scope, &metric.cgroup, &metric.metric,
                            &metric.pmu,   &metric.unit,   &metric.reason};
    for (size_t i = 0; i < PMS_LENGTH(texts); i++)
        PMS_TRY(pms_saved_keep(saved, texts[i]));
    PMS_TRY(read_runs(saved, row, &metric.runs));
    return pms_vector_push(&saved->result.metrics, metric);
}

static struct pms_error *read_run(struct pms_saved *saved, json_object *run)
{
    return pms_vector_push(&saved->result.runs, read_usage(run));
}

static struct pms_error *read_note(struct pms_saved *saved, json_object *note)
{
    if (!json_object_is_type(note, json_type_string))
        return NULL;
    const char *text = json_object_get_string(note);
    PMS_TRY(pms_saved_keep(saved, &text));
    return pms_vector_push(&saved->result.notes, text);
}

static struct pms_error *read_each(struct pms_saved *saved, json_object *document, const char *key,
                                   struct pms_error *(*read_one)(struct pms_saved *, json_object *))
{
    json_object *array = pms_member(document, key, json_type_array);
    PMS_FOR_EACH_ELEMENT(i, array)
    PMS_TRY(read_one(saved, json_object_array_get_idx(array, i)));
    return NULL;
}

struct pms_error *pms_saved_read_document(struct pms_saved *saved, json_object *document)
{
    double version = pms_json_member_real(document, "version", NEWEST_VERSION);
    if (version > NEWEST_VERSION)
        return pms_saved_mistake(saved,
                                 "a later pmuscope wrote this, in version %g; this one reads %d",
                                 version, NEWEST_VERSION);
    struct pms_result *result = &saved->result;
    double time = pms_json_member_real(document, "time", -1);
    saved->from_perf = false;
    result->is_interval = time >= 0;
    result->time = PMS_MAX(time, 0);
    result->usage = read_usage(document);
    if (!saved->results) {
        saved->title = pms_json_member_string(document, "title", NULL);
        PMS_TRY(pms_saved_keep(saved, &saved->title));
        saved->machine = json_object_get(pms_member(document, "machine", json_type_object));
    }
    PMS_TRY(read_each(saved, document, "runs", read_run));
    PMS_TRY(read_each(saved, document, "counts", read_count));
    PMS_TRY(read_each(saved, document, "metrics", read_metric));
    return read_each(saved, document, "notes", read_note);
}
