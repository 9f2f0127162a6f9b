/* The report for programs: CSV and JSON. */
#include "render/escape.h"
#include "views/profile/print.h"

static void add_csv_tally(struct pms_text *out, struct pms_sample_tally tally, uint64_t whole)
{
    pms_text_char(out, ',');
    pms_text_unsigned(out, tally.samples);
    pms_text_char(out, ',');
    pms_text_unsigned(out, tally.period);
    pms_text_char(out, ',');
    pms_text_fixed(out, pms_percent(tally.period, whole), 4);
}

static void add_csv_keys(struct pms_text *out, const struct pms_profile *profile,
                         const struct pms_profile_row *row, struct pms_text *cell)
{
    uint64_t values[PMS_MAX_KEYS];
    pms_profile_row_values(profile, row, values);
    for (size_t i = 0; i < profile->options.sort.count; i++) {
        cell->length = 0;
        pms_key_text(&profile->options.sort.items[i], &profile->values, values[i],
                     row->self.samples, PMS_KEY_BARE, cell);
        pms_text_char(out, ',');
        pms_escape_csv(out, pms_text_string(cell), ",");
    }
}

struct pms_error *pms_profile_csv(const struct pms_profile *profile, struct pms_sink *sink)
{
    const struct pms_profile_options *options = &profile->options;
    struct pms_text *out = &sink->text;
    pms_text_add(out, "event");
    for (size_t i = 0; i < options->sort.count; i++)
        pms_text_printf(out, ",%s", options->sort.items[i].name);
    pms_text_printf(out, ",samples,period,percent%s\n",
                    options->children ? ",children_samples,children_period,children_percent" : "");
    PMS_SCOPED(pms_text_release) struct pms_text cell = {0};
    for (size_t i = 0; i < profile->events.count; i++) {
        const struct pms_event_profile *event = &profile->events.items[i];
        const char *name = pms_stream_header(profile->values.stream)->events.items[i].name;
        for (size_t rank = 0; rank < event->row_count; rank++) {
            const struct pms_profile_row *row = pms_ranked_row(profile, event, rank);
            pms_escape_csv(out, name, ",");
            add_csv_keys(out, profile, row, &cell);
            add_csv_tally(out, row->self, event->whole.period);
            if (options->children)
                add_csv_tally(out, row->total, event->whole.period);
            pms_text_char(out, '\n');
            PMS_TRY(pms_sink_drain(sink));
        }
    }
    return pms_text_check(&cell);
}

static void add_json_tally(struct pms_json *json, struct pms_sample_tally tally)
{
    pms_json_unsigned(json, "samples", tally.samples);
    pms_json_unsigned(json, "period", tally.period);
}

/* A list with depths, because stacks go deeper than JSON readers let objects nest. */
static void add_json_graph(struct pms_json *json, const struct pms_profile *profile,
                           const struct pms_call_tree *tree)
{
    pms_json_begin_array(json, "graph");
    for (size_t i = 1; i < tree->nodes.count; i++) {
        const struct pms_call_node *node = &tree->nodes.items[i];
        pms_json_begin_object(json, NULL);
        pms_json_unsigned(json, "depth", node->depth - 1);
        pms_json_string(json, "name", pms_intern_text(&profile->labels, node->label));
        add_json_tally(json, node->total);
        pms_json_end_object(json);
    }
    pms_json_end_array(json);
}

static struct pms_error *add_json_rows(struct pms_json *json, struct pms_profile *profile,
                                       const struct pms_event_profile *event, struct pms_sink *sink)
{
    const struct pms_profile_options *options = &profile->options;
    PMS_SCOPED(pms_call_tree_release) struct pms_call_tree tree = {0};
    for (size_t rank = 0; rank < event->row_count; rank++) {
        const struct pms_profile_row *row = pms_ranked_row(profile, event, rank);
        uint64_t values[PMS_MAX_KEYS];
        pms_profile_row_values(profile, row, values);
        pms_json_begin_object(json, NULL);
        for (size_t i = 0; i < options->sort.count; i++)
            pms_key_json(&options->sort.items[i], &profile->values, values[i], row->self.samples,
                         json);
        add_json_tally(json, row->self);
        if (options->children) {
            pms_json_unsigned(json, "children_samples", row->total.samples);
            pms_json_unsigned(json, "children_period", row->total.period);
        }
        if (options->graphs) {
            PMS_TRY(pms_profile_row_graph(profile, row, &tree));
            add_json_graph(json, profile, &tree);
        }
        pms_json_end_object(json);
        PMS_TRY(pms_sink_drain(sink));
    }
    return NULL;
}

struct pms_error *pms_profile_json(struct pms_profile *profile, struct pms_json *json,
                                   struct pms_sink *sink)
{
    pms_json_begin_array(json, "events");
    for (size_t i = 0; i < profile->events.count; i++) {
        const struct pms_event_profile *event = &profile->events.items[i];
        const struct pms_recorded_event *recorded =
            &pms_stream_header(profile->values.stream)->events.items[i];
        if (pms_event_is_dummy(&recorded->attr) && !event->whole.samples)
            continue;
        pms_json_begin_object(json, NULL);
        pms_json_string(json, "event", recorded->name);
        add_json_tally(json, event->counted);
        pms_json_unsigned(json, "total_samples", event->whole.samples);
        pms_json_unsigned(json, "total_period", event->whole.period);
        pms_json_begin_array(json, "rows");
        PMS_TRY(add_json_rows(json, profile, event, sink));
        pms_json_end_array(json);
        pms_json_end_object(json);
    }
    pms_json_end_array(json);
    return NULL;
}
