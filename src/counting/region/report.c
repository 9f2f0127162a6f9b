/* The report of a process's regions: tables, CSV or JSON. */
#include "counting/output/output.h"
#include "counting/region/totals.h"
#include "counting/region/tree.h"
#include "render/escape.h"
#include "render/table.h"

enum { NARROWEST_COLUMN = 12, DEEPEST_INDENT = 10, MOST_DECIMALS = 9 };

/* The elapsed time, an event or a metric, in one region. */
struct measure {
    const char *name, *unit;
    double total;
    const char *mark;              /* ~ for an estimate, ! for what is partial or impossible */
    double mean, stddev, overhead; /* the first two for a call; all NaN for a metric */
};

struct row {
    struct pms_named_region sum;
    size_t depth, first_child, next_sibling;
    const char *path;
    struct measure *measures;
};

/* The text has a table of each, under this title. */
enum view { TOTALS, FOR_A_CALL, OVERHEAD, VIEWS };
static const char *const view_titles[VIEWS] = {"region", "for a call", "overhead taken off"};

struct report {
    struct pms_region_tree *tree;
    struct pms_sink *sink;
    struct pms_output output;
    struct pms_json json;
    struct row *rows;
    struct pms_indexes order;  /* parents before their children */
    size_t measures, per_call; /* how many a row has, and how many of the first are no metrics */
    enum view view;
    struct pms_sink remarks;
    struct pms_arena arena;
};

static void release_report(struct report *report)
{
    pms_output_release(&report->output);
    pms_vector_release(&report->order);
    pms_sink_release(&report->remarks);
    pms_arena_release(&report->arena);
}

static struct pms_error *put_in_order(struct report *report, size_t first, size_t depth)
{
    for (size_t i = first; i != PMS_NONE; i = report->rows[i].next_sibling) {
        struct row *row = &report->rows[i];
        row->depth = depth;
        row->path =
            depth ? PMS_NEED(pms_arena_printf(&report->arena, "%s/%s",
                                              report->rows[row->sum.parent].path, row->sum.name))
                  : row->sum.name;
        PMS_TRY(pms_vector_push(&report->order, i));
        PMS_TRY(put_in_order(report, row->first_child, depth + 1));
    }
    return NULL;
}

static struct pms_error *gather(struct report *report)
{
    const struct pms_region_tree *tree = report->tree;
    size_t count = tree->regions.count, first = PMS_NONE;
    struct row *rows = report->rows = PMS_NEED(pms_arena_new(&report->arena, struct row, count));
    for (size_t i = 0; i < count; i++) {
        rows[i] = (struct row){tree->regions.items[i], .first_child = PMS_NONE};
        PMS_TRY(pms_calls_init(&rows[i].sum.calls, &tree->model, &report->arena));
        pms_calls_merge(&rows[i].sum.calls, &tree->regions.items[i].calls, &tree->model);
    }
    for (size_t i = count; i--;) {
        size_t *head =
            rows[i].sum.parent == PMS_NONE ? &first : &rows[rows[i].sum.parent].first_child;
        rows[i].next_sibling = *head;
        *head = i;
    }
    for (const struct pms_region_thread *thread = tree->threads; thread; thread = thread->next)
        for (const struct pms_visit *visit = thread->visits; visit; visit = visit->next_in_thread)
            pms_visit_add(visit, &tree->model, &rows[visit->region].sum);
    return put_in_order(report, first, 0);
}

/* What was taken off each event. Call it before the totals are summarised, which changes them. */
static struct pms_error *estimate_overheads(const struct pms_probe *model,
                                            const struct pms_calls *calls, double *overheads)
{
    PMS_FREED struct pms_counter_reading *readings =
        PMS_NEED(calloc(model->slots, sizeof(*readings)));
    for (size_t i = 0; i < model->slots; i++) {
        readings[i] = calls->totals[i];
        readings[i].value = calls->taken_off[i];
    }
    pms_totals_estimate(model, readings, overheads, pms_probe_events(model));
    return NULL;
}

static const char *mark_of(const char *reason, double coverage)
{
    return reason ? "!" : coverage < 1 ? "~" : "";
}

/* Every region's result has the same rows. */
static struct pms_error *measure_row(struct report *report, struct row *row,
                                     const struct pms_result **summary)
{
    struct pms_probe *model = &report->tree->model;
    const struct pms_calls *calls = &row->sum.calls;
    const struct pms_event *events = model->session->request->events.events.items;
    size_t event_count = pms_probe_events(model), time = model->slots - 1;
    PMS_FREED double *overheads = PMS_NEED(calloc(event_count + 1, sizeof(double)));
    PMS_TRY(estimate_overheads(model, calls, overheads));
    calls->totals[time].value = (uint64_t)PMS_MAX((int64_t)calls->totals[time].value, 0);
    PMS_TRY(pms_totals_summarise(model, calls->totals, summary));
    const struct pms_result *result = *summary;
    report->per_call = 1 + result->counts.count;
    report->measures = report->per_call + result->metrics.count;
    struct measure *measure = row->measures =
        PMS_NEED(pms_arena_new(&report->arena, struct measure, report->measures));
    double count = calls->count ? (double)calls->count : PMS_NO_VALUE;
    double elapsed = calls->count ? result->usage.elapsed * 1e3 : PMS_NO_VALUE;
    *measure++ =
        (struct measure){"elapsed",
                         "ms",
                         elapsed,
                         "",
                         elapsed / count,
                         pms_call_spread_stddev(calls->spreads[event_count]) / 1e6,
                         calls->count ? (double)calls->taken_off[time] / 1e6 : PMS_NO_VALUE};
    PMS_FOR_EACH (total, &result->counts) {
        size_t event = 0;
        while (event < event_count && events[event].name != total->event)
            event++;
        bool known = event < event_count;
        *measure++ =
            (struct measure){total->event,
                             total->unit,
                             total->value,
                             mark_of(total->reason, total->coverage),
                             total->value / count,
                             known ? pms_call_spread_stddev(calls->spreads[event]) : PMS_NO_VALUE,
                             known ? overheads[event] : PMS_NO_VALUE};
    }
    PMS_FOR_EACH (metric, &result->metrics)
        *measure++ = (struct measure){metric->metric, metric->pmu ? metric->pmu : metric->unit,
                                      metric->value,  mark_of(metric->reason, metric->coverage),
                                      PMS_NO_VALUE,   PMS_NO_VALUE,
                                      PMS_NO_VALUE};
    return NULL;
}

static void add_json(struct report *report, const struct row *row, const struct pms_result *result)
{
    struct pms_json *json = &report->json;
    pms_json_begin_object(json, NULL);
    pms_json_string(json, "region", row->path);
    pms_json_string(json, "name", row->sum.name);
    pms_json_signed(json, "pid", getpid());
    pms_json_unsigned(json, "depth", row->depth);
    pms_json_unsigned(json, "calls", row->sum.calls.count);
    pms_json_unsigned(json, "threads", row->sum.threads);
    pms_json_real(json, "elapsed", row->sum.calls.count ? result->usage.elapsed : PMS_NO_VALUE);
    pms_output_json_rows(&report->output, result, json);
    pms_json_begin_array(json, "per_call");
    for (const struct measure *measure = row->measures; measure < row->measures + report->per_call;
         measure++) {
        pms_json_begin_object(json, NULL);
        pms_json_string(json, "name", measure->name);
        pms_json_string(json, "unit", measure->unit);
        pms_json_real(json, "mean", measure->mean);
        pms_json_real(json, "stddev", measure->stddev);
        pms_json_real(json, "overhead", measure->overhead / (double)row->sum.calls.count);
        pms_json_end_object(json);
    }
    pms_json_end_array(json);
    pms_json_end_object(json);
}

static struct pms_error *add_csv(struct report *report, const struct row *row,
                                 struct pms_result *result)
{
    const struct pms_count calls = {.event = "calls",
                                    .value = (double)row->sum.calls.count,
                                    .raw = row->sum.calls.count,
                                    .coverage = 1,
                                    .unit = ""};
    PMS_TRY(pms_vector_push(&result->counts, calls));
    for (const struct measure *measure = row->measures; measure < row->measures + report->per_call;
         measure++) {
        static const char *const names[] = {"mean", "stddev", "overhead"};
        double values[] = {measure->mean, measure->stddev, measure->overhead / calls.value};
        for (size_t i = 0; i < PMS_LENGTH(names); i++) {
            if (__builtin_isnan(values[i]))
                continue;
            const char *name =
                PMS_NEED(pms_arena_printf(&result->arena, "%s(%s)", names[i], measure->name));
            PMS_TRY(pms_vector_push(
                &result->metrics,
                (struct pms_metric_value){
                    .metric = name, .value = values[i], .unit = measure->unit, .coverage = 1}));
        }
    }
    PMS_FOR_EACH (count, &result->counts)
        count->scope = row->path;
    PMS_FOR_EACH (metric, &result->metrics)
        metric->scope = row->path;
    return pms_output_print(&report->output, result, report->sink);
}

/* Enough for three digits, since a call may take nanoseconds. */
static unsigned decimals_for(double value, unsigned least)
{
    unsigned decimals = 0;
    for (double shown = value; shown > 0 && shown < 100 && decimals < MOST_DECIMALS; decimals++)
        shown *= 10;
    return PMS_MAX(decimals, least);
}

static void put_measure(struct pms_table *table, const struct measure *measure, enum view view,
                        bool is_metric)
{
    const double values[VIEWS] = {measure->total, measure->mean, measure->overhead};
    if (__builtin_isnan(values[view])) {
        pms_cell_text(table, "-");
        return;
    }
    unsigned decimals = is_metric || *measure->unit ? 3 : 0;
    if (view == FOR_A_CALL || (view == OVERHEAD && decimals))
        decimals = decimals_for(values[view], decimals);
    struct pms_text *cell = pms_cell_draft(table);
    pms_text_add(cell, measure->mark);
    pms_text_grouped(cell, values[view], decimals);
    if (view == FOR_A_CALL && !__builtin_isnan(measure->stddev)) {
        pms_text_add(cell, " +- ");
        pms_text_grouped(cell, measure->stddev, decimals);
    }
    pms_cell_drafted(table);
}

static struct pms_error *fill_region(struct pms_table *table, const void *owner, size_t index)
{
    const struct report *report = owner;
    const struct row *row = &report->rows[report->order.items[index]];
    char indent[2 * DEEPEST_INDENT + 1] = "";
    memset(indent, ' ', 2 * PMS_MIN(row->depth, (size_t)DEEPEST_INDENT));
    pms_cell_lead(table, indent);
    pms_cell_text(table, row->sum.name);
    if (report->view == TOTALS)
        pms_cell_unsigned(table, row->sum.calls.count);
    for (size_t i = 0; i < (report->view == TOTALS ? report->measures : report->per_call); i++)
        put_measure(table, &row->measures[i], report->view, i >= report->per_call);
    pms_row_end(table);
    return NULL;
}

static struct pms_error *add_column(struct pms_table *table, const char *title)
{
    struct pms_table_column column = {NULL, PMS_NEED(title), PMS_COLUMN_RIGHT | PMS_COLUMN_GROUPED,
                                      .gap = 2, .width = NARROWEST_COLUMN};
    return pms_table_describe(table, &column, 1);
}

static struct pms_error *put_table(struct report *report)
{
    PMS_SCOPED(pms_table_release)
    struct pms_table table = {report->sink, PMS_FORMAT_TEXT, .in_blocks = true};
    struct pms_table_column names = {NULL, view_titles[report->view], PMS_COLUMN_NAME,
                                     .width = strlen(view_titles[OVERHEAD])};
    PMS_TRY(pms_table_describe(&table, &names, 1));
    if (report->view == TOTALS)
        PMS_TRY(add_column(&table, "calls"));
    for (size_t i = 0; i < (report->view == TOTALS ? report->measures : report->per_call); i++) {
        const struct measure *measure = &report->rows->measures[i];
        PMS_TRY(add_column(&table, *measure->unit ? pms_arena_printf(&report->arena, "%s (%s)",
                                                                     measure->name, measure->unit)
                                                  : measure->name));
    }
    PMS_TRY(pms_table_print(&table, report->order.count, fill_region, report));
    pms_text_char(&report->sink->text, '\n');
    return NULL;
}

static struct pms_error *put_text(struct report *report)
{
    struct pms_text *out = &report->sink->text;
    for (report->view = 0; report->order.count && report->view < VIEWS; report->view++)
        PMS_TRY(put_table(report));
    pms_text_add(out, report->order.count ? "" : "no region was entered\n");
    pms_text_append(out, report->remarks.text.bytes, report->remarks.text.length);
    return pms_text_check(&report->remarks.text);
}

struct pms_error *pms_region_tree_report(struct pms_region_tree *tree, enum pms_format format,
                                         struct pms_sink *sink)
{
    PMS_SCOPED(release_report) struct report report = {tree, sink, {.format = format}};
    PMS_TRY(gather(&report));
    if (format == PMS_FORMAT_JSON) {
        report.json = pms_json_begin_document(&sink->text);
        pms_json_string(&report.json, "mistake",
                        tree->mistake ? pms_error_message(tree->mistake) : NULL);
        pms_json_begin_array(&report.json, "regions");
    }
    PMS_FOR_EACH (index, &report.order) {
        struct row *row = &report.rows[*index];
        const struct pms_result *result;
        PMS_TRY(measure_row(&report, row, &result));
        if (format == PMS_FORMAT_JSON)
            add_json(&report, row, result);
        else if (format == PMS_FORMAT_CSV)
            PMS_TRY(add_csv(&report, row, &tree->model.session->result));
        else if (row->sum.calls.count)
            PMS_TRY(pms_output_remarks(&report.output, result, &report.remarks));
    }
    if (format == PMS_FORMAT_JSON) {
        pms_json_end_array(&report.json);
        pms_json_end_document(&report.json);
        return NULL;
    }
    if (format == PMS_FORMAT_TEXT)
        PMS_TRY(put_text(&report));
    if (tree->mistake) {
        pms_text_add(&sink->text, "# the counts are incomplete: ");
        pms_escape_terminal(&sink->text, pms_error_message(tree->mistake));
        pms_text_char(&sink->text, '\n');
    }
    return NULL;
}
