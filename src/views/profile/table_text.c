/* The report's table, laid out as perf's: titles are comments, and rows begin with their share. */
#include <inttypes.h>

#include "render/escape.h"
#include "views/profile/graph_text.h"
#include "views/profile/print.h"
#include "views/profile/shorten.h"

enum {
    GAP = 2, /* before each column */
    PERCENT_WIDTH = 8,
    NARROWEST_NAME = 16,
    LONG_NAME = 48,
    MAX_COLUMNS = PMS_MAX_KEYS + 4,
};

enum content { CHILDREN, SELF, SAMPLES, PERIOD, KEY };

struct column {
    enum content content;
    const char *title;
    size_t width;
    bool numeric;
    size_t key;
};

struct table {
    const struct pms_profile *profile;
    const struct pms_event_profile *event;
    const struct pms_table_style *style;
    struct pms_sink *sink;
    struct column columns[MAX_COLUMNS];
    size_t count;
    struct pms_text *cell;
};

static void add_column(struct table *table, enum content content, const char *title, size_t key)
{
    bool numeric = content != KEY || table->profile->options.sort.items[key].numeric;
    size_t width = content <= SELF ? PERCENT_WIDTH : strlen(title);
    table->columns[table->count++] = (struct column){content, title, width, numeric, key};
}

static void choose_columns(struct table *table)
{
    const struct pms_profile_options *options = &table->profile->options;
    if (options->children)
        add_column(table, CHILDREN, "Children", 0);
    add_column(table, SELF, options->children ? "Self" : "Overhead", 0);
    if (table->style->samples)
        add_column(table, SAMPLES, "Samples", 0);
    if (table->style->periods)
        add_column(table, PERIOD, "Period", 0);
    for (size_t i = 0; i < options->sort.count; i++)
        add_column(table, KEY, options->sort.items[i].title, i);
}

static double percent_of(const struct table *table, enum content content,
                         const struct pms_profile_row *row)
{
    return pms_percent(content == CHILDREN ? row->total.period : row->self.period,
                       table->event->whole.period);
}

static const char *cell_text(const struct table *table, const struct column *column,
                             const struct pms_profile_row *row, const uint64_t *values)
{
    const struct pms_profile *profile = table->profile;
    struct pms_text *cell = table->cell;
    cell->length = 0;
    if (column->content == KEY) {
        pms_key_text(&profile->options.sort.items[column->key], &profile->values,
                     values[column->key], row->self.samples, PMS_KEY_DECORATED, cell);
    } else if (column->content <= SELF) {
        pms_text_fixed(cell, percent_of(table, column->content, row), 2);
        pms_text_char(cell, '%');
    } else {
        pms_text_unsigned(cell, column->content == SAMPLES ? row->self.samples : row->self.period);
    }
    return pms_text_string(cell);
}

static void measure_columns(struct table *table)
{
    struct pms_text *out = &table->sink->text;
    const struct pms_sort_key *keys = table->profile->options.sort.items;
    uint64_t measured[PMS_MAX_KEYS] = {0};
    for (size_t i = 0; i < table->event->row_count; i++) {
        const struct pms_profile_row *row = pms_ranked_row(table->profile, table->event, i);
        uint64_t values[PMS_MAX_KEYS];
        pms_profile_row_values(table->profile, row, values);
        for (struct column *column = table->columns; column < table->columns + table->count;
             column++) {
            size_t key = column->key;
            if (column->content <= SELF ||
                (column->content == KEY && i &&
                 pms_key_same_width(&keys[key], values[key], measured[key])))
                continue;
            if (column->content == KEY)
                measured[key] = values[key];
            size_t start = out->length;
            pms_escape_terminal(out, cell_text(table, column, row, values));
            if (out->length - start > column->width)
                column->width = PMS_MAX(column->width, pms_text_width(out, start));
            out->length = start;
        }
    }
}

static size_t narrowest(const struct column *column)
{
    if (column->numeric)
        return column->width;
    return PMS_MIN(column->width, PMS_MAX(strlen(column->title), (size_t)NARROWEST_NAME));
}

/* Narrows the widest names until the table fits. If it cannot, only long names are cut. */
static void fit_columns(struct table *table)
{
    size_t used = 0, least = 0;
    for (size_t i = 0; i < table->count; i++)
        least += GAP + narrowest(&table->columns[i]);
    size_t most = least > PMS_TEXT_WIDTH ? LONG_NAME : PMS_TEXT_WIDTH;
    for (size_t i = 0; i < table->count; i++) {
        table->columns[i].width = PMS_MIN(table->columns[i].width, most);
        used += GAP + table->columns[i].width;
    }
    for (; least <= PMS_TEXT_WIDTH && used > PMS_TEXT_WIDTH; used--) {
        struct column *widest = NULL;
        for (struct column *column = table->columns; column < table->columns + table->count;
             column++) {
            if (column->width > narrowest(column) && (!widest || column->width > widest->width))
                widest = column;
        }
        if (!widest)
            return;
        widest->width--;
    }
}

static void add_cell(const struct table *table, size_t index, const char *text)
{
    struct pms_text *out = &table->sink->text;
    const struct column *column = &table->columns[index];
    const char *separator = table->style->separator;
    if (separator) {
        pms_text_add(out, index ? separator : "");
        pms_escape_csv(out, text, separator);
        return;
    }
    pms_text_repeat(out, ' ', index ? GAP : 0);
    size_t start = out->length;
    pms_name_text(out, text, column->width);
    if (column->numeric)
        pms_text_align_right(out, start, column->width);
    else if (index + 1 < table->count)
        pms_text_align_left(out, start, column->width);
}

static void print_titles(const struct table *table, const char *event_name)
{
    struct pms_text *out = &table->sink->text;
    const struct pms_event_profile *event = table->event;
    pms_text_add(out, "#\n");
    size_t start = out->length;
    pms_text_printf(out, "# Samples: %" PRIu64 " of event '", event->whole.samples);
    bool whole = table->style->wide || table->style->separator;
    pms_name_text(out, event_name, whole ? SIZE_MAX : PMS_TEXT_WIDTH - 1 - (out->length - start));
    pms_text_char(out, '\'');
    pms_end_free_line(out, start, table->style->separator);
    pms_text_printf(out, "# %s: %" PRIu64 "\n",
                    table->profile->options.by_latency ? "Total weight" : "Event count (approx.)",
                    event->whole.period);
    if (event->counted.samples != event->whole.samples)
        pms_text_printf(out, "# The filter keeps %" PRIu64 " samples\n", event->counted.samples);
    pms_text_add(out, "#\n# ");
    for (size_t i = 0; i < table->count; i++)
        add_cell(table, i, table->columns[i].title);
    if (!table->style->separator) {
        pms_text_add(out, "\n#");
        for (size_t i = 0; i < table->count; i++) {
            pms_text_repeat(out, ' ', i ? GAP : 1);
            pms_text_repeat(out, '.', table->columns[i].width);
        }
    }
    pms_text_add(out, "\n#\n");
}

static enum pms_style heat(double percent)
{
    return percent >= 5 ? PMS_RED : percent >= 0.5 ? PMS_GREEN : PMS_PLAIN;
}

static void print_row(const struct table *table, const struct pms_profile_row *row)
{
    uint64_t values[PMS_MAX_KEYS];
    pms_profile_row_values(table->profile, row, values);
    pms_text_repeat(&table->sink->text, ' ', table->style->separator ? 0 : GAP);
    for (size_t i = 0; i < table->count; i++) {
        const struct column *column = &table->columns[i];
        bool coloured = table->sink->colour && column->content <= SELF;
        if (coloured)
            pms_sink_style(table->sink, heat(percent_of(table, column->content, row)));
        add_cell(table, i, cell_text(table, column, row, values));
        if (coloured)
            pms_sink_style(table->sink, PMS_PLAIN);
    }
    pms_text_char(&table->sink->text, '\n');
}

static struct pms_error *print_table(struct table *table, const char *event_name)
{
    bool whole_names = table->style->wide || table->style->separator;
    choose_columns(table);
    measure_columns(table);
    if (!whole_names)
        fit_columns(table);
    if (!table->style->quiet)
        print_titles(table, event_name);
    PMS_SCOPED(pms_call_tree_release) struct pms_call_tree tree = {0};
    for (size_t i = 0; i < table->event->row_count; i++) {
        const struct pms_profile_row *row = pms_ranked_row(table->profile, table->event, i);
        print_row(table, row);
        if (table->profile->options.graphs && row->tail_count) {
            PMS_TRY(pms_profile_row_graph(table->profile, row, &tree));
            PMS_TRY(pms_graph_text(table->profile, table->event, &tree,
                                   whole_names ? SIZE_MAX : PMS_TEXT_WIDTH, table->style->separator,
                                   table->sink));
        }
        PMS_TRY(pms_sink_drain(table->sink));
    }
    pms_text_char(&table->sink->text, '\n');
    return pms_text_check(table->cell);
}

struct pms_error *pms_profile_text(const struct pms_profile *profile,
                                   const struct pms_table_style *style, struct pms_sink *sink)
{
    const struct pms_stream *stream = profile->values.stream;
    if (!style->quiet)
        pms_text_printf(&sink->text, "# Total Lost Samples: %" PRIu64 "\n",
                        pms_stream_tables(stream)->lost_samples);
    PMS_SCOPED(pms_text_release) struct pms_text cell = {0};
    for (size_t i = 0; i < profile->events.count; i++) {
        struct table table = {profile, &profile->events.items[i], style, sink, .cell = &cell};
        if (table.event->whole.samples)
            PMS_TRY(print_table(&table, pms_stream_header(stream)->events.items[i].name));
    }
    return NULL;
}
