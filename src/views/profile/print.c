/* The report's table. As text it is laid out as perf's: titles are comments, and shares come first.
 */
#include "views/profile/print.h"

#include <inttypes.h>

#include "render/escape.h"
#include "render/shorten.h"
#include "views/profile/graph_text.h"

enum { GAP = 2, PERCENT_WIDTH = 8, EVENT_COLUMN = 4 };

struct printer {
    struct pms_table table;
    struct pms_graph_printer graph;
    struct pms_call_tree tree;
    const struct pms_profile *profile;
    const struct pms_event_profile *event;
    const char *event_name;
    uint64_t measured[PMS_MAX_KEYS]; /* the values of the row before */
};

static void release_printer(struct printer *printer)
{
    pms_table_release(&printer->table);
    pms_graph_printer_release(&printer->graph);
    pms_call_tree_release(&printer->tree);
}

static struct pms_error *describe(struct printer *printer, const struct pms_profile_style *style)
{
    const struct pms_profile_options *options = &printer->profile->options;
    bool children = options->children;
    const struct pms_table_column before[] = {
        {NULL, children ? "Children" : NULL, PMS_COLUMN_RIGHT, GAP, PERCENT_WIDTH},
        {NULL, children ? "Self" : "Overhead", PMS_COLUMN_RIGHT, GAP, PERCENT_WIDTH},
        {NULL, style->samples ? "Samples" : NULL, PMS_COLUMN_RIGHT, GAP},
        {NULL, style->periods ? "Period" : NULL, PMS_COLUMN_RIGHT, GAP},
        [EVENT_COLUMN] = {"event", NULL, PMS_COLUMN_NO_JSON},
    };
    static const struct pms_table_column after[] = {
        {"samples"},          {"period"},          {"percent", NULL, PMS_COLUMN_NO_JSON},
        {"children_samples"}, {"children_period"}, {"children_percent", NULL, PMS_COLUMN_NO_JSON},
    };
    PMS_TRY(pms_table_describe(&printer->table, before, PMS_LENGTH(before)));
    for (size_t i = 0; i < options->sort.count; i++) {
        const struct pms_sort_key *key = &options->sort.items[i];
        struct pms_table_column column = {key->name, key->title,
                                          key->numeric ? PMS_COLUMN_RIGHT : PMS_COLUMN_NAME, GAP};
        PMS_TRY(pms_table_describe(&printer->table, &column, 1));
    }
    return pms_table_describe(&printer->table, after, PMS_LENGTH(after) / (children ? 1 : 2));
}

static void put_share(struct printer *printer, struct pms_sample_tally tally)
{
    struct pms_table *table = &printer->table;
    if (!pms_cell_is_wanted(table) || pms_table_is_measuring(table)) {
        pms_cell_text(table, NULL);
        return;
    }
    double percent = pms_percent(tally.period, printer->event->whole.period);
    pms_cell_style(table, percent >= 5 ? PMS_RED : percent >= 0.5 ? PMS_GREEN : PMS_PLAIN);
    pms_text_fixed(pms_cell_draft(table), percent, 2);
    pms_text_char(&table->draft, '%');
    pms_cell_verbatim(table);
}

static void put_tally(struct printer *printer, struct pms_sample_tally tally)
{
    pms_cell_unsigned(&printer->table, tally.samples);
    pms_cell_unsigned(&printer->table, tally.period);
    pms_cell_fixed(&printer->table, pms_percent(tally.period, printer->event->whole.period), 4);
}

/* A list with depths, because stacks go deeper than JSON readers let objects nest. */
static void put_json_graph(const struct printer *printer, struct pms_json *json)
{
    pms_json_begin_array(json, "graph");
    for (size_t i = 1; i < printer->tree.nodes.count; i++) {
        const struct pms_call_node *node = &printer->tree.nodes.items[i];
        pms_json_begin_object(json, NULL);
        pms_json_unsigned(json, "depth", node->depth - 1);
        pms_json_string(json, "name", pms_intern_text(&printer->profile->labels, node->label));
        pms_json_unsigned(json, "samples", node->total.samples);
        pms_json_unsigned(json, "period", node->total.period);
        pms_json_end_object(json);
    }
    pms_json_end_array(json);
}

static struct pms_error *fill_row(struct pms_table *table, const void *owner, size_t rank)
{
    struct printer *printer = (struct printer *)owner;
    const struct pms_profile *profile = printer->profile;
    const struct pms_profile_row *row = pms_ranked_row(profile, printer->event, rank);
    bool measuring = pms_table_is_measuring(table), as_text = table->format == PMS_FORMAT_TEXT;
    uint64_t values[PMS_MAX_KEYS];
    pms_profile_row_values(profile, row, values);
    if (as_text) {
        put_share(printer, row->total);
        put_share(printer, row->self);
        pms_cell_unsigned(table, row->self.samples);
        pms_cell_unsigned(table, row->self.period);
    }
    pms_row_skip_to(table, EVENT_COLUMN);
    pms_cell_text(table, printer->event_name);
    for (size_t i = 0; i < profile->options.sort.count; i++) {
        const struct pms_sort_key *key = &profile->options.sort.items[i];
        if (measuring && rank && pms_key_same_width(key, values[i], printer->measured[i]))
            pms_cell_text(table, NULL);
        else
            pms_key_cell(key, &profile->values, values[i], row->self.samples, table);
        printer->measured[i] = values[i];
    }
    if (!as_text)
        put_tally(printer, row->self);
    if (!as_text && profile->options.children)
        put_tally(printer, row->total);
    bool graph = profile->options.graphs && !measuring &&
                 (as_text ? row->tail_count > 0 : table->format == PMS_FORMAT_JSON);
    if (graph)
        PMS_TRY(pms_profile_row_graph(profile, row, &printer->tree));
    if (graph && !as_text)
        put_json_graph(printer, table->json);
    pms_row_end(table);
    return graph && as_text ? pms_graph_text(&printer->graph, &printer->tree) : NULL;
}

static struct pms_error *print_rows(struct printer *printer)
{
    return pms_table_rows(&printer->table, printer->event->row_count, fill_row, printer);
}

static const struct pms_recorded_event *choose_event(struct printer *printer, size_t index)
{
    const struct pms_recorded_event *recorded =
        &pms_stream_header(printer->profile->values.stream)->events.items[index];
    printer->event = &printer->profile->events.items[index];
    printer->event_name = recorded->name;
    return recorded;
}

static void print_preamble(struct printer *printer)
{
    struct pms_table *table = &printer->table;
    struct pms_text *out = &table->sink->text;
    const struct pms_event_profile *event = printer->event;
    pms_text_add(out, "#\n");
    size_t start = out->length;
    pms_text_printf(out, "# Samples: %" PRIu64 " of event '", event->whole.samples);
    size_t name = out->length;
    pms_escape_terminal(out, printer->event_name);
    if (!table->whole)
        pms_shorten_name(out, name, pms_sink_room(table->sink, name - start + 1));
    pms_text_char(out, '\'');
    pms_table_end_free_line(table, start);
    pms_text_printf(out, "# %s: %" PRIu64 "\n",
                    printer->profile->options.by_latency ? "Total weight" : "Event count (approx.)",
                    event->whole.period);
    if (event->counted.samples != event->whole.samples)
        pms_text_printf(out, "# The filter keeps %" PRIu64 " samples\n", event->counted.samples);
    pms_text_add(out, "#\n");
}

static struct pms_error *print_text(const struct pms_profile *profile, size_t event,
                                    const struct pms_profile_style *style, struct pms_sink *sink)
{
    PMS_SCOPED(release_printer)
    struct printer printer = {{sink, .separator = style->separator, .comment_titles = true,
                               .whole = style->whole_names || style->separator},
                              .profile = profile};
    choose_event(&printer, event);
    PMS_TRY(describe(&printer, style));
    PMS_TRY(pms_graph_printer_open(&printer.graph, profile, printer.event, &printer.table));
    /* Titles are measured even where they are left out, so that the rows stay the same. */
    PMS_TRY(pms_table_measure(&printer.table, printer.event->row_count, fill_row, &printer));
    printer.table.untitled = style->quiet;
    if (!style->quiet)
        print_preamble(&printer);
    pms_table_begin(&printer.table);
    pms_text_add(&sink->text, style->quiet ? "" : "#\n");
    PMS_TRY(print_rows(&printer));
    pms_text_char(&sink->text, '\n');
    return NULL;
}

struct pms_error *pms_profile_text(const struct pms_profile *profile,
                                   const struct pms_profile_style *style, struct pms_sink *sink)
{
    if (!style->quiet)
        pms_text_printf(&sink->text, "# Total Lost Samples: %" PRIu64 "\n",
                        pms_stream_tables(profile->values.stream)->lost_samples);
    for (size_t i = 0; i < profile->events.count; i++)
        if (profile->events.items[i].whole.samples)
            PMS_TRY(print_text(profile, i, style, sink));
    return NULL;
}

struct pms_error *pms_profile_csv(const struct pms_profile *profile, struct pms_sink *sink)
{
    PMS_SCOPED(release_printer)
    struct printer printer = {{sink, PMS_FORMAT_CSV}, .profile = profile};
    PMS_TRY(describe(&printer, &(struct pms_profile_style){0}));
    pms_table_begin(&printer.table);
    for (size_t i = 0; i < profile->events.count; i++) {
        choose_event(&printer, i);
        PMS_TRY(print_rows(&printer));
    }
    return NULL;
}

struct pms_error *pms_profile_json(const struct pms_profile *profile, struct pms_json *json,
                                   struct pms_sink *sink)
{
    PMS_SCOPED(release_printer)
    struct printer printer = {{sink, PMS_FORMAT_JSON, "rows", json}, .profile = profile};
    PMS_TRY(describe(&printer, &(struct pms_profile_style){0}));
    pms_json_begin_array(json, "events");
    for (size_t i = 0; i < profile->events.count; i++) {
        const struct pms_event_profile *event = &profile->events.items[i];
        if (pms_event_is_dummy(&choose_event(&printer, i)->attr) && !event->whole.samples)
            continue;
        pms_json_begin_object(json, NULL);
        pms_json_string(json, "event", printer.event_name);
        pms_json_unsigned(json, "samples", event->counted.samples);
        pms_json_unsigned(json, "period", event->counted.period);
        pms_json_unsigned(json, "total_samples", event->whole.samples);
        pms_json_unsigned(json, "total_period", event->whole.period);
        PMS_TRY(pms_table_print(&printer.table, event->row_count, fill_row, &printer));
        pms_json_end_object(json);
    }
    pms_json_end_array(json);
    return NULL;
}
