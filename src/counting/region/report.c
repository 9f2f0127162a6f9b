/* The report of a process's regions: a table, CSV or JSON. */
#include "counting/output/output.h"
#include "counting/region/totals.h"
#include "counting/region/tree.h"
#include "render/escape.h"

enum { WIDEST_NAME = 40, NARROWEST_COLUMN = 12, FIXED_COLUMNS = 2 };

struct row {
    struct pms_named_region sum;
    size_t depth, first_child, next_sibling;
    const char *path;
    const char **cells;
};

struct report {
    struct pms_region_tree *tree;
    struct pms_sink *sink;
    struct pms_output output;
    struct pms_json json;
    struct row *rows;
    struct pms_indexes order; /* parents before their children */
    struct pms_intern headings;
    size_t columns;
    struct pms_sink remarks;
    struct pms_text scratch;
    struct pms_arena arena;
};

static void release_report(struct report *report)
{
    pms_output_release(&report->output);
    pms_vector_release(&report->order);
    pms_intern_release(&report->headings);
    pms_sink_release(&report->remarks);
    pms_text_release(&report->scratch);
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
    size_t count = tree->regions.count, slots = tree->model.slots, first = PMS_NONE;
    struct row *rows = report->rows = PMS_NEED(pms_arena_new(&report->arena, struct row, count));
    for (size_t i = 0; i < count; i++) {
        rows[i] = (struct row){tree->regions.items[i], .first_child = PMS_NONE};
        rows[i].sum.totals = PMS_NEED(pms_arena_copy(&report->arena, rows[i].sum.totals, slots,
                                                     sizeof(struct pms_counter_reading)));
    }
    for (size_t i = count; i--;) {
        size_t *head =
            rows[i].sum.parent == PMS_NONE ? &first : &rows[rows[i].sum.parent].first_child;
        rows[i].next_sibling = *head;
        *head = i;
    }
    for (const struct pms_region_thread *thread = tree->threads; thread; thread = thread->next)
        for (const struct pms_visit *visit = thread->visits; visit; visit = visit->next_in_thread)
            pms_visit_add(visit, slots, &rows[visit->region].sum);
    return put_in_order(report, first, 0);
}

static void add_json(struct report *report, const struct row *row, const struct pms_result *result)
{
    struct pms_json *json = &report->json;
    pms_json_begin_object(json, NULL);
    pms_json_string(json, "region", row->path);
    pms_json_string(json, "name", row->sum.name);
    pms_json_signed(json, "pid", getpid());
    pms_json_unsigned(json, "depth", row->depth);
    pms_json_unsigned(json, "calls", row->sum.calls);
    pms_json_unsigned(json, "threads", row->sum.threads);
    pms_json_real(json, "elapsed", row->sum.calls ? result->usage.elapsed : PMS_NO_VALUE);
    pms_output_json_rows(&report->output, result, json);
    pms_json_end_object(json);
}

static struct pms_error *add_csv(struct report *report, const struct row *row,
                                 struct pms_result *result)
{
    const struct pms_count calls = {.event = "calls",
                                    .value = (double)row->sum.calls,
                                    .raw = row->sum.calls,
                                    .coverage = 1,
                                    .unit = ""};
    PMS_TRY(pms_vector_push(&result->counts, calls));
    PMS_FOR_EACH (count, &result->counts)
        count->scope = row->path;
    PMS_FOR_EACH (metric, &result->metrics)
        metric->scope = row->path;
    return pms_output_print(&report->output, result, report->sink);
}

/* `mark` precedes the value: ~ for an estimate, ! for what is partial or impossible. */
static struct pms_error *set_cell(struct report *report, struct row *row, const char *heading,
                                  const char *detail, double value, bool whole, const char *mark)
{
    struct pms_text *text = &report->scratch;
    size_t column;
    text->length = 0;
    pms_text_printf(text, *detail ? "%s (%s)" : "%s", heading, detail);
    PMS_TRY(pms_text_check(text));
    PMS_TRY(pms_intern_add(&report->headings, text->bytes, text->length, &column));
    text->length = 0;
    if (__builtin_isnan(value)) {
        pms_text_add(text, "-");
    } else {
        pms_text_add(text, mark);
        pms_text_grouped(text, value, whole ? 0 : 3);
    }
    if (column < report->columns)
        row->cells[column] = PMS_NEED(pms_arena_strdup(&report->arena, pms_text_string(text)));
    return pms_text_check(text);
}

static struct pms_error *add_cells(struct report *report, struct row *row,
                                   const struct pms_result *result)
{
    if (!report->columns)
        report->columns = FIXED_COLUMNS + result->counts.count + result->metrics.count;
    row->cells = PMS_NEED(pms_arena_new(&report->arena, const char *, report->columns));
    PMS_TRY(set_cell(report, row, "calls", "", (double)row->sum.calls, true, ""));
    if (!row->sum.calls)
        return NULL;
    PMS_TRY(set_cell(report, row, "elapsed", "ms", result->usage.elapsed * 1e3, false, ""));
    PMS_FOR_EACH (count, &result->counts)
        PMS_TRY(set_cell(report, row, count->event, count->unit, count->value, !*count->unit,
                         count->reason         ? "!"
                         : count->coverage < 1 ? "~"
                                               : ""));
    PMS_FOR_EACH (metric, &result->metrics)
        PMS_TRY(set_cell(report, row, metric->metric, metric->pmu ? metric->pmu : metric->unit,
                         metric->value, false,
                         metric->reason         ? "!"
                         : metric->coverage < 1 ? "~"
                                                : ""));
    return pms_output_remarks(&report->output, result, &report->remarks);
}

static size_t column_width(const struct report *report, size_t column, size_t most)
{
    size_t width = PMS_MAX(report->headings.entries.items[column].size, NARROWEST_COLUMN);
    PMS_FOR_EACH (index, &report->order) {
        const char *cell = report->rows[*index].cells[column];
        width = PMS_MAX(width, cell ? strlen(cell) : 0);
    }
    return PMS_MIN(width + 2, most);
}

static void put_line(struct pms_text *out, size_t depth, const char *name, const char *const *cells,
                     const size_t *widths, size_t count)
{
    size_t start = out->length, indent = PMS_MIN(2 * depth, widths[0] / 2);
    pms_text_repeat(out, ' ', indent);
    pms_escape_terminal_cut(out, name, widths[0] - indent);
    pms_text_align_left(out, start, widths[0]);
    for (size_t i = 0; i < count; i++) {
        start = out->length;
        pms_escape_terminal_cut(out, cells[i] ? cells[i] : "-", widths[i + 1] - 2);
        pms_text_align_right(out, start, widths[i + 1]);
    }
    pms_text_char(out, '\n');
}

/* Columns that do not fit the page continue in a further block. */
static void put_table(struct report *report)
{
    enum { MOST = PMS_TEXT_WIDTH / NARROWEST_COLUMN + 1 };
    struct pms_text *out = &report->sink->text;
    size_t widths[MOST + 1] = {strlen("region")};
    PMS_FOR_EACH (index, &report->order) {
        const struct row *row = &report->rows[*index];
        widths[0] =
            PMS_MIN(PMS_MAX(widths[0], 2 * row->depth + strlen(row->sum.name)), WIDEST_NAME);
    }
    size_t columns = PMS_MIN(report->columns, report->headings.entries.count);
    for (size_t first = 0, count; first < columns; first += count) {
        const char *headings[MOST];
        size_t used = widths[0];
        for (count = 0; first + count < columns; count++) {
            size_t width = column_width(report, first + count, PMS_TEXT_WIDTH - widths[0]);
            if ((used += width) > PMS_TEXT_WIDTH)
                break;
            widths[count + 1] = width;
            headings[count] = pms_intern_text(&report->headings, first + count);
        }
        put_line(out, 0, "region", headings, widths, count);
        PMS_FOR_EACH (index, &report->order) {
            const struct row *row = &report->rows[*index];
            put_line(out, row->depth, row->sum.name, row->cells + first, widths, count);
        }
        pms_text_char(out, '\n');
    }
    pms_text_add(out, columns ? "" : "no region was entered\n");
    pms_text_append(out, report->remarks.text.bytes, report->remarks.text.length);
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
        PMS_TRY(pms_totals_summarise(&tree->model, row->sum.totals, &result));
        if (format == PMS_FORMAT_JSON)
            add_json(&report, row, result);
        else if (format == PMS_FORMAT_CSV)
            PMS_TRY(add_csv(&report, row, &tree->model.session->result));
        else
            PMS_TRY(add_cells(&report, row, result));
    }
    if (format == PMS_FORMAT_JSON) {
        pms_json_end_array(&report.json);
        pms_json_end_document(&report.json);
        return NULL;
    }
    if (format == PMS_FORMAT_TEXT)
        put_table(&report);
    if (tree->mistake) {
        pms_text_add(&sink->text, "# the counts are incomplete: ");
        pms_escape_terminal(&sink->text, pms_error_message(tree->mistake));
        pms_text_char(&sink->text, '\n');
    }
    return pms_text_check(&report.remarks.text);
}
