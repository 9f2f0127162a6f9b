/* One table with fixed columns, for counts and metrics alike. */
#include "counting/output/forms.h"
#include "render/escape.h"

static void put_text(struct pms_text *out, const char *text)
{
    pms_text_char(out, ',');
    pms_escape_csv(out, text ? text : "", ",");
}

static void put_number(struct pms_text *out, double value)
{
    pms_text_char(out, ',');
    if (__builtin_isfinite(value))
        pms_text_real(out, value);
}

static void begin_row(struct pms_text *out, const struct pms_result *result,
                      const char *const texts[6], double value, const char *unit)
{
    if (result->is_interval)
        pms_text_fixed(out, result->time, 9);
    for (size_t i = 0; i < 6; i++)
        put_text(out, texts[i]);
    put_number(out, value);
    put_text(out, unit);
    pms_text_char(out, ',');
}

static void end_row(struct pms_text *out, double coverage, struct pms_runs runs, const char *mark,
                    const char *reason)
{
    put_number(out, coverage);
    put_number(out, pms_runs_summarise(runs).stddev);
    put_text(out, mark);
    put_text(out, reason);
    pms_text_char(out, '\n');
}

static void put_count(struct pms_text *out, const struct pms_result *result,
                      const struct pms_count *count)
{
    begin_row(out, result,
              (const char *[]){count->scope, count->cgroup, "count", count->event, count->pmu,
                               pms_count_status_name(count->status)},
              count->value, count->unit);
    if (count->status == PMS_COUNTED)
        pms_text_unsigned(out, count->raw);
    end_row(out, count->coverage, count->runs, count->user_only ? "user-only" : "", count->reason);
}

static void put_metric(struct pms_text *out, const struct pms_result *result,
                       const struct pms_metric_value *metric)
{
    begin_row(out, result,
              (const char *[]){metric->scope, metric->cgroup, "metric", metric->metric, metric->pmu,
                               pms_metric_status_name(metric->status)},
              metric->value, metric->unit);
    end_row(out, metric->coverage, metric->runs, metric->over_threshold ? "over-threshold" : "",
            metric->reason);
}

struct pms_error *pms_output_csv(const struct pms_output *output, const struct pms_result *result,
                                 struct pms_sink *sink)
{
    struct pms_text *out = &sink->text;
    if (!output->printed && !output->continues)
        pms_text_add(out, "time,scope,cgroup,kind,name,pmu,status,value,unit,raw,coverage,stddev,"
                          "mark,reason\n");
    for (size_t i = 0; !output->metrics_only && i < result->counts.count; i++)
        put_count(out, result, &result->counts.items[i]);
    PMS_FOR_EACH (ratio, &result->ratios) {
        struct pms_metric_value metric = pms_ratio_value(result, ratio);
        if (metric.metric)
            put_metric(out, result, &metric);
    }
    PMS_FOR_EACH (metric, &result->metrics)
        put_metric(out, result, metric);
    return NULL;
}
