/* Results for people to read, in 100 columns. */
#include "counting/output/forms.h"
#include "render/escape.h"

enum {
    TIME_WIDTH = 10,
    VALUE_WIDTH = 18,
    WIDEST_LABEL = 24,
    WIDEST_UNIT = 12,
    WIDEST_PADDED_NAME = 32,
    HANGING_INDENT = 24,
};

struct table {
    const struct pms_output *output;
    const struct pms_result *result;
    struct pms_sink *sink;
    struct pms_text scratch, piece;
    char time[32];
    size_t scope_width, unit_width, name_width;
    size_t column; /* where the current line has got to */
    const char *cgroup;
};

static void release_table(struct table *table)
{
    pms_text_release(&table->scratch);
    pms_text_release(&table->piece);
}

static bool is_hidden(const struct table *table, const struct pms_count *count)
{
    return table->output->metrics_only ||
           (table->output->fold_missing && count->status == PMS_UNSUPPORTED);
}

static void widen(size_t *width, const char *text, size_t most)
{
    size_t length = *text ? strnlen(text, most) : 0;
    *width = PMS_MAX(*width, length);
}

static const char *event_name(struct table *table, const struct pms_count *count)
{
    table->scratch.length = 0;
    pms_output_event_name(table->output, count, &table->scratch);
    return pms_text_string(&table->scratch);
}

static void measure(struct table *table)
{
    const struct pms_result *result = table->result;
    PMS_FOR_EACH (count, &result->counts) {
        if (is_hidden(table, count))
            continue;
        if (result->scope_kind != PMS_SCOPE_ALL)
            widen(&table->scope_width, count->scope, WIDEST_LABEL);
        widen(&table->unit_width, count->unit, WIDEST_UNIT);
        if (result->ratios.count)
            widen(&table->name_width, event_name(table, count), WIDEST_PADDED_NAME);
    }
    PMS_FOR_EACH (metric, &result->metrics) {
        if (result->scope_kind != PMS_SCOPE_ALL)
            widen(&table->scope_width, metric->scope, WIDEST_LABEL);
        widen(&table->unit_width, metric->unit, WIDEST_UNIT);
    }
    if (result->is_interval) {
        table->scratch.length = 0;
        pms_text_fixed(&table->scratch, result->time, 3);
        pms_text_align_right(&table->scratch, 0, TIME_WIDTH);
        strncat(table->time, pms_text_string(&table->scratch), sizeof(table->time) - 1);
    }
}

/* Moves the piece to the line, or to further lines where it does not fit. */
static void put_piece(struct table *table, enum pms_style style)
{
    struct pms_text *out = &table->sink->text, *piece = &table->piece;
    /* Characters need counting only where the bytes would not fit. */
    size_t width =
        table->column + piece->length <= PMS_TEXT_WIDTH ? piece->length : pms_text_width(piece, 0);
    if (style != PMS_PLAIN)
        pms_sink_style(table->sink, style);
    for (size_t at = 0; at < piece->length;) {
        if (table->column + width > PMS_TEXT_WIDTH && table->column > HANGING_INDENT) {
            pms_text_char(out, '\n');
            pms_text_repeat(out, ' ', table->column = HANGING_INDENT);
        }
        size_t size = piece->length - at;
        if (table->column + width > PMS_TEXT_WIDTH) {
            size = PMS_TEXT_WIDTH - table->column;
            while ((piece->bytes[at + size] & 0xc0) == 0x80)
                size--;
        }
        size_t start = out->length;
        pms_text_append(out, piece->bytes + at, size);
        size_t used = at + size == piece->length ? width : pms_text_width(out, start);
        table->column += used;
        width -= used;
        at += size;
    }
    if (style != PMS_PLAIN)
        pms_sink_style(table->sink, PMS_PLAIN);
    piece->length = 0;
}

static void end_line(struct table *table)
{
    pms_text_char(&table->sink->text, '\n');
    table->column = 0;
}

static void add_field(struct pms_text *piece, const char *text, size_t width)
{
    if (!width)
        return;
    pms_text_char(piece, ' ');
    size_t start = piece->length;
    pms_escape_terminal_cut(piece, text, width);
    pms_text_align_left(piece, start, width);
}

static void put_cgroup_heading(struct table *table, const char *cgroup)
{
    if (cgroup == table->cgroup || (cgroup && table->cgroup && pms_equal(cgroup, table->cgroup)))
        return;
    table->cgroup = cgroup;
    pms_text_add(&table->piece, cgroup ? " cgroup " : " any cgroup");
    pms_escape_terminal(&table->piece, cgroup ? cgroup : "");
    put_piece(table, PMS_BOLD);
    end_line(table);
}

/* The time, scope, value and unit. `missing` replaces the value. */
static void begin_row(struct table *table, const char *scope, double value, unsigned decimals,
                      const char *missing, const char *unit)
{
    struct pms_text *piece = &table->piece;
    pms_text_add(piece, table->time);
    add_field(piece, scope, table->scope_width);
    pms_text_char(piece, ' ');
    size_t start = piece->length;
    if (missing)
        pms_text_add(piece, missing);
    else
        (table->output->plain_numbers ? pms_text_fixed : pms_text_grouped)(piece, value, decimals);
    pms_text_align_right(piece, start, VALUE_WIDTH);
    add_field(piece, unit, table->unit_width);
    put_piece(table, missing ? PMS_YELLOW : PMS_PLAIN);
}

static void put_mark(struct table *table, const char *words, enum pms_style style)
{
    pms_text_add(&table->piece, words);
    put_piece(table, style);
}

static void put_precision(struct table *table, struct pms_runs runs, double coverage)
{
    double spread = runs.count ? pms_output_spread(runs) : PMS_NO_VALUE;
    if (__builtin_isfinite(spread)) {
        pms_text_printf(&table->piece, "  +- %.2f%%", spread);
        put_piece(table, PMS_DIM);
    }
    if (coverage > 0 && coverage < 1) {
        pms_text_printf(&table->piece, "  (%.2f%% counted)", PMS_MIN(coverage * 100, 99.99));
        put_piece(table, PMS_YELLOW);
    }
}

static void put_ratio(struct table *table, const struct pms_ratio *ratio,
                      struct pms_metric_value metric, size_t name_width)
{
    struct pms_text *piece = &table->piece;
    const char *prefix = metric.metric ? "" : pms_output_rate_prefix(&metric.value);
    pms_text_repeat(piece, ' ', table->name_width - PMS_MIN(name_width, table->name_width));
    pms_text_add(piece, "  # ");
    size_t start = piece->length;
    pms_text_fixed(piece, metric.value, 2);
    pms_text_align_right(piece, start, 7);
    pms_text_add(piece, pms_equal(metric.unit, "%") ? "% " : " ");
    pms_text_add(piece, prefix);
    pms_text_add(piece, ratio->kind->words);
    put_piece(table, PMS_PLAIN);
    if (metric.status == PMS_METRIC_OUT_OF_RANGE)
        put_mark(table, "  <out of range>", PMS_RED);
}

static void put_count(struct table *table, size_t row, size_t *next_ratio)
{
    const struct pms_count *count = &table->result->counts.items[row];
    struct pms_metric_value metric;
    const struct pms_ratio *ratio = pms_output_ratio(table->result, row, next_ratio, &metric);
    bool counted = count->status == PMS_COUNTED;
    if (table->output->metrics_only && ratio && metric.metric) {
        put_cgroup_heading(table, count->cgroup);
        begin_row(table, metric.scope, metric.value, 2, NULL, metric.unit);
        pms_text_printf(&table->piece, " %s", metric.metric);
        put_piece(table, PMS_PLAIN);
        end_line(table);
    }
    if (is_hidden(table, count))
        return;
    put_cgroup_heading(table, count->cgroup);
    begin_row(table, count->scope, count->value,
              *count->unit && !pms_equal(count->unit, "ns") ? 2 : 0,
              counted ? NULL : pms_output_missing_word(count->status), count->unit);
    pms_text_char(&table->piece, ' ');
    pms_escape_terminal(&table->piece, event_name(table, count));
    size_t name_width = table->piece.length - 1;
    put_piece(table, PMS_PLAIN);
    if (ratio)
        put_ratio(table, ratio, metric, name_width);
    put_precision(table, count->runs, count->coverage);
    if (counted && count->reason)
        put_mark(table, "  <in part>", PMS_YELLOW);
    if (counted && table->output->verbose) {
        pms_text_printf(&table->piece, "  raw %llu in %llu of %llu ns",
                        (unsigned long long)count->raw, (unsigned long long)count->running_ns,
                        (unsigned long long)count->enabled_ns);
        put_piece(table, PMS_DIM);
    }
    end_line(table);
}

static void put_metric(struct table *table, const struct pms_metric_value *metric)
{
    bool missing = metric->status == PMS_METRIC_MISSING_INPUT;
    bool tiny = metric->value != 0 && __builtin_fabs(metric->value) < 0.1;
    put_cgroup_heading(table, metric->cgroup);
    begin_row(table, metric->scope, metric->value, tiny ? 4 : 2, missing ? "<missing input>" : NULL,
              metric->unit);
    pms_text_char(&table->piece, ' ');
    pms_escape_terminal(&table->piece, metric->metric);
    if (metric->pmu) {
        pms_text_add(&table->piece, " [");
        pms_escape_terminal(&table->piece, metric->pmu);
        pms_text_char(&table->piece, ']');
    }
    put_piece(table, PMS_BOLD);
    if (metric->status == PMS_METRIC_OUT_OF_RANGE)
        put_mark(table, "  <out of range>", PMS_RED);
    if (metric->over_threshold)
        put_mark(table, "  <over threshold>", PMS_RED);
    put_precision(table, metric->runs, missing ? 0 : metric->coverage);
    end_line(table);
}

static void put_title(struct table *table)
{
    pms_text_add(&table->piece, " Counts for ");
    pms_escape_terminal_cut(&table->piece, table->output->title, PMS_TEXT_WIDTH - 36);
    if (table->result->runs.count > 1)
        pms_text_printf(&table->piece, " (%zu runs)", table->result->runs.count);
    pms_text_char(&table->piece, ':');
    end_line(table);
    put_piece(table, PMS_BOLD);
    end_line(table);
    end_line(table);
}

static struct pms_error *put_usage(struct table *table)
{
    const struct pms_result *result = table->result;
    struct pms_text *piece = &table->piece;
    if (!(result->usage.elapsed > 0))
        return NULL;
    PMS_FREED double *elapsed = PMS_NEED(calloc(result->runs.count + 1, sizeof(double)));
    for (size_t i = 0; i < result->runs.count; i++)
        elapsed[i] = result->runs.items[i].elapsed;
    end_line(table);
    pms_text_printf(piece, " %*.6f seconds elapsed", VALUE_WIDTH, result->usage.elapsed);
    put_piece(table, PMS_PLAIN);
    put_precision(table, (struct pms_runs){elapsed, result->runs.count}, 1);
    if (!__builtin_isnan(result->usage.user))
        pms_text_printf(piece, " (%.6f user, %.6f system)", result->usage.user,
                        result->usage.system);
    put_piece(table, PMS_PLAIN);
    end_line(table);
    return NULL;
}

struct pms_error *pms_output_text(const struct pms_output *output, const struct pms_result *result,
                                  struct pms_sink *sink)
{
    PMS_SCOPED(release_table) struct table table = {output, result, sink};
    measure(&table);
    if (output->title && (!output->printed || !result->is_interval))
        put_title(&table);
    for (size_t row = 0, next_ratio = 0; row < result->counts.count; row++)
        put_count(&table, row, &next_ratio);
    if (result->metrics.count && !output->metrics_only && !result->is_interval)
        end_line(&table);
    PMS_FOR_EACH (metric, &result->metrics)
        put_metric(&table, metric);
    if (!result->is_interval) {
        PMS_TRY(put_usage(&table));
        end_line(&table);
    }
    PMS_TRY(pms_text_check(&table.scratch));
    return pms_text_check(&table.piece);
}
