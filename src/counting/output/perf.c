/* The columns of `perf stat -x` and the keys of `perf stat -j`. */
#include "counting/output/forms.h"
#include "render/escape.h"
#include "render/table.h"

struct line {
    const struct pms_output *output;
    const struct pms_result *result;
    struct pms_text *out;
    struct pms_table table; /* for -x: rows of any number of cells */
    struct pms_text scratch, time;
    bool begun, has_cgroups;
};

static void release_line(struct line *line)
{
    pms_table_release(&line->table);
    pms_text_release(&line->scratch);
    pms_text_release(&line->time);
}

/* Returns where to write the value. For -x that is a draft, which end_field() hands in. */
static struct pms_text *begin_field(struct line *line, const char *key)
{
    if (!line->output->perf_json)
        return pms_cell_draft(&line->table);
    pms_text_add(line->out, line->begun ? ", " : "{");
    pms_escape_json(line->out, key);
    pms_text_add(line->out, " : ");
    line->begun = true;
    return line->out;
}

static void end_field(struct line *line)
{
    if (!line->output->perf_json)
        pms_cell_verbatim(&line->table);
}

static void end_line(struct line *line)
{
    if (line->output->perf_json)
        pms_text_add(line->out, "}\n");
    else
        pms_row_end(&line->table);
    line->begun = false;
}

static void put_text(struct line *line, const char *key, const char *text)
{
    if (line->output->perf_json)
        pms_escape_json(begin_field(line, key), text);
    else
        pms_cell_text(&line->table, text);
}

static void put_number(struct line *line, const char *key, double value, unsigned decimals)
{
    if (line->output->perf_json)
        pms_text_fixed(begin_field(line, key), value, decimals);
    else
        pms_cell_fixed(&line->table, value, decimals);
}

/* perf's JSON has these numbers as strings, with six decimals. */
static void put_value(struct line *line, const char *key, double value, unsigned decimals)
{
    if (!line->output->perf_json) {
        pms_cell_fixed(&line->table, value, decimals);
        return;
    }
    pms_text_char(begin_field(line, key), '"');
    if (__builtin_isfinite(value))
        pms_text_fixed(line->out, value, 6);
    pms_text_char(line->out, '"');
}

static void skip_columns(struct line *line, size_t count)
{
    for (size_t i = 0; !line->output->perf_json && i < count; i++)
        pms_cell_text(&line->table, NULL);
}

static void begin_line(struct line *line, const char *scope, unsigned cpus)
{
    static const char *const keys[] = {
        [PMS_SCOPE_THREAD] = "thread", [PMS_SCOPE_CPU] = "cpu",         [PMS_SCOPE_CORE] = "core",
        [PMS_SCOPE_CACHE] = "cache",   [PMS_SCOPE_CLUSTER] = "cluster", [PMS_SCOPE_DIE] = "die",
        [PMS_SCOPE_SOCKET] = "socket", [PMS_SCOPE_NODE] = "node"};
    enum pms_scope_kind kind = line->result->scope_kind;
    if (line->result->is_interval) {
        pms_text_append(begin_field(line, "interval"), line->time.bytes, line->time.length);
        end_field(line);
    } else if (line->output->in_intervals && line->output->perf_separator) {
        /* The total after intervals. */
        put_text(line, NULL, "         summary");
    }
    bool bare_number =
        line->output->perf_json && kind == PMS_SCOPE_CPU && pms_starts_with(scope, "CPU");
    if (kind != PMS_SCOPE_ALL)
        put_text(line, keys[kind], bare_number ? scope + strlen("CPU") : scope);
    if (kind > PMS_SCOPE_CPU)
        put_number(line, "aggregate-number", cpus, 0);
}

static void put_ratio(struct line *line, const struct pms_ratio *ratio,
                      struct pms_metric_value metric)
{
    const char *prefix = metric.metric ? "" : pms_output_rate_prefix(&metric.value);
    bool percent = pms_equal(metric.unit, "%");
    put_value(line, "metric-value", metric.value, percent ? 2 : 3);
    line->scratch.length = 0;
    pms_text_add(&line->scratch, prefix);
    pms_text_add(&line->scratch, ratio->kind->words);
    pms_text_add(&line->scratch, metric.status == PMS_METRIC_OK ? "" : " (out-of-range)");
    put_text(line, "metric-unit", pms_text_string(&line->scratch));
}

static void put_count(struct line *line, size_t row, size_t *next_ratio)
{
    const struct pms_count *count = &line->result->counts.items[row];
    bool json = line->output->perf_json;
    begin_line(line, count->scope, count->cpus);
    if (count->status == PMS_COUNTED) {
        put_value(line, "counter-value", count->value,
                  *count->unit && !pms_equal(count->unit, "ns") ? 2 : 0);
    } else {
        /* Scripts look for these words, so their brackets are not escaped. */
        pms_text_printf(begin_field(line, "counter-value"), json ? "\"%s\"" : "%s",
                        pms_output_missing_word(count->status));
        end_field(line);
    }
    put_text(line, "unit", count->unit);
    line->scratch.length = 0;
    pms_output_event_name(line->output, count, &line->scratch);
    put_text(line, "event", pms_text_string(&line->scratch));
    if (line->has_cgroups)
        put_text(line, "cgroup", count->cgroup ? count->cgroup : "");
    if (line->result->runs.count > 1) {
        double spread = pms_output_spread(pms_runs_summarise(count->runs));
        pms_text_printf(begin_field(line, "variance"), json ? "%.2f" : "%.2f%%",
                        __builtin_isfinite(spread) ? spread : 0);
        end_field(line);
    }
    put_number(line, "event-runtime", (double)count->running_ns, 0);
    /* Scripts tell a target that slept from a counter that never had a turn by this 100. */
    put_number(line, "pcnt-running", count->idle ? 100 : count->coverage * 100, 2);
    struct pms_metric_value metric;
    const struct pms_ratio *ratio = pms_output_ratio(line->result, row, next_ratio, &metric);
    if (ratio) {
        put_ratio(line, ratio, metric);
    } else {
        put_value(line, "metric-value", PMS_NO_VALUE, 0);
        put_text(line, "metric-unit", "");
    }
    if (json && count->reason)
        put_text(line, "reason", count->reason);
    end_line(line);
}

/* As perf has it: "%  tma_retiring". */
static const char *metric_heading(struct line *line, const struct pms_metric_value *metric)
{
    line->scratch.length = 0;
    pms_text_printf(&line->scratch, "%s%s%s", metric->unit, *metric->unit ? "  " : "",
                    metric->metric);
    if (metric->pmu)
        pms_text_printf(&line->scratch, " [%s]", metric->pmu);
    return pms_text_string(&line->scratch);
}

static unsigned cpus_of_scope(const struct pms_result *result, const char *scope, size_t *row)
{
    for (size_t tried = 0; tried < result->counts.count; tried++, ++*row) {
        const struct pms_count *count = &result->counts.items[*row % result->counts.count];
        if (pms_equal(count->scope, scope))
            return count->cpus;
    }
    return 0;
}

static void put_metric(struct line *line, const struct pms_metric_value *metric, size_t *row)
{
    begin_line(line, metric->scope, cpus_of_scope(line->result, metric->scope, row));
    skip_columns(line, 3);
    if (line->has_cgroups)
        put_text(line, "cgroup", metric->cgroup ? metric->cgroup : "");
    skip_columns(line, 2 + (line->result->runs.count > 1));
    put_value(line, "metric-value", metric->value, 3);
    metric_heading(line, metric);
    if (metric->status != PMS_METRIC_OK)
        pms_text_printf(&line->scratch, " (%s)", pms_metric_status_name(metric->status));
    put_text(line, "metric-unit", pms_text_string(&line->scratch));
    if (line->output->perf_json && metric->over_threshold)
        put_text(line, "metric-threshold", "bad");
    if (line->output->perf_json && metric->reason)
        put_text(line, "reason", metric->reason);
    end_line(line);
}

struct metric_list PMS_VECTOR_OF(struct pms_metric_value);

static void put_cell(struct line *line, const char *heading, const struct pms_metric_value *metric)
{
    if (!metric || metric->status == PMS_METRIC_OK) {
        put_value(line, heading, metric ? metric->value : PMS_NO_VALUE, 3);
        return;
    }
    line->scratch.length = 0;
    if (metric->status == PMS_METRIC_OUT_OF_RANGE)
        pms_text_printf(&line->scratch, "<out-of-range %.3f>", metric->value);
    else
        pms_text_add(&line->scratch, "<missing-input>");
    put_text(line, heading, pms_text_string(&line->scratch));
}

static void put_headings(struct line *line, const struct pms_intern *headings)
{
    enum pms_scope_kind kind = line->result->scope_kind;
    const char *const leading[] = {
        line->result->is_interval ? "time" : NULL, kind != PMS_SCOPE_ALL ? "scope" : NULL,
        kind > PMS_SCOPE_CPU ? "cpus" : NULL, line->has_cgroups ? "cgroup" : NULL};
    for (size_t i = 0; i < PMS_LENGTH(leading); i++)
        if (leading[i])
            put_text(line, NULL, leading[i]);
    PMS_FOR_EACH (heading, &headings->entries)
        put_text(line, NULL, heading->bytes);
    end_line(line);
}

/* --metric-only: a column for each metric, and a line for each scope. */
static struct pms_error *put_metric_table(struct line *line, const struct metric_list *metrics)
{
    PMS_SCOPED(pms_intern_release) struct pms_intern headings = {0};
    PMS_FREED size_t *column_of = PMS_NEED(calloc(metrics->count + 1, sizeof(size_t)));
    for (size_t i = 0; i < metrics->count; i++) {
        const char *heading = metric_heading(line, &metrics->items[i]);
        PMS_TRY(pms_intern_add(&headings, heading, strlen(heading), &column_of[i]));
    }
    if (!line->output->perf_json && !line->output->printed)
        put_headings(line, &headings);
    size_t columns = headings.entries.count, row = 0;
    PMS_FREED const struct pms_metric_value **cells = PMS_NEED(calloc(columns + 1, sizeof(void *)));
    for (size_t i = 0; i < metrics->count; i++) {
        const struct pms_metric_value *metric = &metrics->items[i], *next = metric + 1;
        cells[column_of[i]] = metric;
        if (i + 1 < metrics->count && pms_equal(next->scope, metric->scope) &&
            next->cgroup == metric->cgroup)
            continue;
        begin_line(line, metric->scope, cpus_of_scope(line->result, metric->scope, &row));
        if (line->has_cgroups)
            put_text(line, "cgroup", metric->cgroup ? metric->cgroup : "");
        for (size_t column = 0; column < columns; column++)
            put_cell(line, pms_intern_text(&headings, column), PMS_TAKE(cells[column]));
        end_line(line);
    }
    return NULL;
}

struct pms_error *pms_output_perf(const struct pms_output *output, const struct pms_result *result,
                                  struct pms_sink *sink)
{
    PMS_SCOPED(release_line)
    struct line line = {
        output, result, &sink->text, {sink, PMS_FORMAT_CSV, .separator = output->perf_separator}};
    PMS_TRY(pms_table_describe(&line.table, &(struct pms_table_column){""}, 1));
    if (result->is_interval)
        pms_text_printf(&line.time, output->perf_json ? "%.9f" : "%16.9f", result->time);
    PMS_TRY(pms_text_check(&line.time));
    PMS_FOR_EACH (count, &result->counts)
        line.has_cgroups |= count->cgroup != NULL;
    if (output->metrics_only) {
        PMS_SCOPED(pms_vector_release) struct metric_list metrics = {0};
        PMS_FOR_EACH (ratio, &result->ratios)
            if (ratio->kind->metric)
                PMS_TRY(pms_vector_push(&metrics, pms_ratio_value(result, ratio)));
        PMS_FOR_EACH (metric, &result->metrics)
            PMS_TRY(pms_vector_push(&metrics, *metric));
        PMS_TRY(put_metric_table(&line, &metrics));
    } else {
        size_t next_ratio = 0, row = 0;
        for (size_t i = 0; i < result->counts.count; i++)
            put_count(&line, i, &next_ratio);
        PMS_FOR_EACH (metric, &result->metrics)
            put_metric(&line, metric, &row);
    }
    return pms_text_check(&line.scratch);
}
