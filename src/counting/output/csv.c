/* One table with fixed columns, for counts and metrics alike. */
#include "counting/output/forms.h"
#include "render/table.h"

static const struct pms_table_column columns[] = {
    {"time"},  {"scope"}, {"cgroup"}, {"kind"},     {"name"},   {"pmu"},  {"status"},
    {"value"}, {"unit"},  {"raw"},    {"coverage"}, {"stddev"}, {"mark"}, {"reason"},
};

static void begin_row(struct pms_table *table, const struct pms_result *result,
                      const char *const texts[6], double value, const char *unit)
{
    pms_cell_fixed(table, result->is_interval ? result->time : PMS_NO_VALUE, 9);
    for (size_t i = 0; i < 6; i++)
        pms_cell_text(table, texts[i]);
    pms_cell_real(table, value);
    pms_cell_text(table, unit);
}

static void end_row(struct pms_table *table, double coverage, struct pms_summary runs,
                    const char *mark, const char *reason)
{
    pms_cell_real(table, coverage);
    pms_cell_real(table, runs.stddev);
    pms_cell_text(table, mark);
    pms_cell_text(table, reason);
    pms_row_end(table);
}

static void put_count(struct pms_table *table, const struct pms_result *result,
                      const struct pms_count *count, struct pms_summary runs)
{
    begin_row(table, result,
              (const char *[]){count->scope, count->cgroup, "count", count->event, count->pmu,
                               pms_count_status_name(count->status)},
              count->value, count->unit);
    if (count->status == PMS_COUNTED)
        pms_cell_unsigned(table, count->raw);
    else
        pms_cell_text(table, NULL);
    end_row(table, count->coverage, runs, count->user_only ? "user-only" : "", count->reason);
}

static void put_metric(struct pms_table *table, const struct pms_result *result,
                       const struct pms_metric_value *metric)
{
    begin_row(table, result,
              (const char *[]){metric->scope, metric->cgroup, "metric", metric->metric, metric->pmu,
                               pms_metric_status_name(metric->status)},
              metric->value, metric->unit);
    pms_cell_text(table, NULL);
    end_row(table, metric->coverage, pms_runs_summarise(metric->runs),
            metric->over_threshold ? "over-threshold" : "", metric->reason);
}

struct pms_error *pms_output_csv(const struct pms_output *output, const struct pms_result *result,
                                 struct pms_sink *sink)
{
    PMS_SCOPED(pms_table_release)
    struct pms_table table = {sink, PMS_FORMAT_CSV,
                              .untitled = output->printed || output->continues};
    PMS_TRY(pms_table_describe(&table, columns, PMS_LENGTH(columns)));
    pms_table_begin(&table);
    for (size_t i = 0; !output->metrics_only && i < result->counts.count; i++)
        put_count(&table, result, &result->counts.items[i], pms_output_summary(output, result, i));
    PMS_FOR_EACH (ratio, &result->ratios) {
        struct pms_metric_value metric = pms_ratio_value(result, ratio);
        if (metric.metric)
            put_metric(&table, result, &metric);
    }
    PMS_FOR_EACH (metric, &result->metrics)
        put_metric(&table, result, metric);
    return NULL;
}
