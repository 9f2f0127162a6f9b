/* Findings as text and as JSON. */
#include "counting/topdown/tree.h"
#include "render/escape.h"

enum { NAME_WIDTH = 42, VALUE_WIDTH = 8, BAR_WIDTH = 20, EIGHTHS = 8 };
enum { REMARK_WIDTH = PMS_TEXT_WIDTH - NAME_WIDTH - VALUE_WIDTH - 4 };

struct printer {
    struct pms_sink *sink;
    const struct pms_result *result;
    struct pms_text scratch;
};

static void add_bar(struct pms_text *out, double percent)
{
    static const char *const parts[EIGHTHS] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    size_t length = (size_t)(percent / 100 * BAR_WIDTH * EIGHTHS + 0.5);
    for (size_t i = 0; i < length / EIGHTHS; i++)
        pms_text_add(out, "█");
    pms_text_add(out, parts[length % EIGHTHS]);
}

static void add_marks(struct pms_text *out, const struct pms_topdown_finding *finding,
                      const struct pms_topdown_share *branch)
{
    size_t start = out->length;
    add_bar(out, branch->percent);
    if (branch->on_path || branch->row->over_threshold || branch->row->coverage < PMS_NEARLY_WHOLE)
        pms_text_align_left(out, start, BAR_WIDTH);
    if (branch == finding->bottleneck)
        pms_text_add(out, " <== bottleneck");
    else if (branch->on_path)
        pms_text_add(out, " <==");
    else if (branch->row->over_threshold)
        pms_text_add(out, " high");
    if (branch->row->coverage < PMS_NEARLY_WHOLE) {
        pms_text_add(out, " (");
        pms_text_fixed(out, 100 * branch->row->coverage, 0);
        pms_text_add(out, "% seen)");
    }
}

/* `open` has bit L set while level L has siblings still to come. */
static void print_branch(struct pms_sink *sink, const struct pms_topdown_finding *finding,
                         const struct pms_topdown_share *branch, unsigned level, unsigned open)
{
    struct pms_text *out = &sink->text;
    pms_sink_style(sink, branch->on_path ? PMS_RED : branch->sound ? PMS_PLAIN : PMS_YELLOW);
    size_t start = out->length;
    pms_text_add(out, "  ");
    for (unsigned above = 2; above < level; above++)
        pms_text_add(out, open >> above & 1 ? "│ " : "  ");
    if (level > 1)
        pms_text_add(out, branch->last ? "└ " : "├ ");
    pms_escape_terminal_cut(out, branch->row->metric, NAME_WIDTH - 2 * level);
    pms_text_align_left(out, start, NAME_WIDTH);
    start = out->length;
    if (__builtin_isnan(branch->percent)) {
        pms_text_add(out, "missing");
    } else {
        pms_text_fixed(out, branch->percent, 1);
        pms_text_char(out, '%');
    }
    pms_text_align_right(out, start, VALUE_WIDTH);
    pms_text_add(out, "  ");
    if (branch->sound)
        add_marks(out, finding, branch);
    else
        pms_escape_terminal_cut(
            out, __builtin_isnan(branch->percent) ? branch->row->reason : "out of range",
            REMARK_WIDTH);
    while (out->length && out->bytes[out->length - 1] == ' ')
        out->length--;
    pms_sink_style(sink, PMS_PLAIN);
    pms_text_char(out, '\n');
}

static void print_heading(struct printer *printer, const struct pms_topdown_finding *finding)
{
    struct pms_text *out = &printer->sink->text;
    printer->scratch.length = 0;
    pms_topdown_place(&printer->scratch, finding->scope, finding->cgroup, finding->pmu);
    pms_text_char(out, '\n');
    pms_sink_style(printer->sink, PMS_BOLD);
    pms_text_add(out, printer->scratch.length ? "Top-down for " : "Top-down");
    pms_escape_terminal_cut(out, pms_text_string(&printer->scratch), PMS_TEXT_WIDTH * 2 / 3);
    if (printer->result->is_interval) {
        pms_text_add(out, " at ");
        pms_text_fixed(out, printer->result->time, 3);
        pms_text_add(out, " s");
    }
    pms_sink_style(printer->sink, PMS_PLAIN);
    pms_text_add(out, "\n\n");
}

static struct pms_error *print_finding(const struct pms_topdown *topdown,
                                       struct pms_topdown_finding *finding, void *state)
{
    struct printer *printer = state;
    struct pms_text *out = &printer->sink->text;
    print_heading(printer, finding);
    unsigned open = 0;
    for (size_t i = 0; finding->has_values && i < finding->branches.count; i++) {
        const struct pms_topdown_share *branch = &finding->branches.items[i];
        unsigned level = topdown->nodes.items[branch->node].level;
        open = branch->last ? open & ~(1U << level) : open | 1U << level;
        print_branch(printer->sink, finding, branch, level, open);
    }
    if (finding->has_values)
        pms_text_char(out, '\n');
    pms_escape_paragraph(out, pms_text_string(&finding->sentence), 0, PMS_TEXT_WIDTH);
    if (finding->bottleneck) {
        pms_text_add(out, "To find the code responsible:\n  ");
        pms_escape_terminal(out, pms_text_string(&finding->command));
        pms_text_char(out, '\n');
    }
    PMS_TRY(pms_text_check(&printer->scratch));
    return pms_sink_drain(printer->sink);
}

struct pms_error *pms_topdown_print(const struct pms_topdown *topdown,
                                    const struct pms_result *result, const char *target,
                                    struct pms_sink *sink)
{
    struct printer printer = {sink, result};
    struct pms_error *error = pms_topdown_visit(topdown, result, target, print_finding, &printer);
    pms_text_release(&printer.scratch);
    return error ? error : pms_text_check(&sink->text);
}

const char *pms_topdown_note(const struct pms_topdown *topdown)
{
    return topdown->note;
}

static void write_tree(const struct pms_topdown *topdown, const struct pms_topdown_finding *finding,
                       struct pms_json *json)
{
    pms_json_begin_array(json, "tree");
    PMS_FOR_EACH (branch, &finding->branches) {
        const struct pms_topdown_node *node = &topdown->nodes.items[branch->node];
        pms_json_begin_object(json, NULL);
        pms_json_string(json, "metric", node->metric.name);
        pms_json_unsigned(json, "level", node->level);
        pms_json_string(json, "parent",
                        node->level > 1 ? topdown->nodes.items[node->parent].metric.name : NULL);
        pms_json_end_object(json);
    }
    pms_json_end_array(json);
}

static struct pms_error *write_finding(const struct pms_topdown *topdown,
                                       struct pms_topdown_finding *finding, void *state)
{
    struct pms_json *json = state;
    const struct pms_topdown_share *bottleneck = finding->bottleneck;
    pms_json_begin_object(json, NULL);
    pms_json_string(json, "scope", finding->scope);
    if (finding->cgroup)
        pms_json_string(json, "cgroup", finding->cgroup);
    pms_json_string(json, "pmu", finding->pmu);
    pms_json_string(json, "metric", bottleneck ? bottleneck->row->metric : NULL);
    pms_json_real(json, "value", bottleneck ? bottleneck->percent : PMS_NO_VALUE);
    pms_json_begin_array(json, "path");
    PMS_FOR_EACH (branch, &finding->branches)
        if (branch->on_path)
            pms_json_string(json, NULL, branch->row->metric);
    pms_json_end_array(json);
    pms_json_string(json, "explanation", pms_text_string(&finding->sentence));
    pms_json_string(json, "record", bottleneck ? pms_text_string(&finding->command) : NULL);
    write_tree(topdown, finding, json);
    pms_json_end_object(json);
    return NULL;
}

struct pms_error *pms_topdown_json(const struct pms_topdown *topdown,
                                   const struct pms_result *result, const char *target,
                                   struct pms_json *json)
{
    pms_json_begin_array(json, "bottlenecks");
    PMS_TRY(pms_topdown_visit(topdown, result, target, write_finding, json));
    pms_json_end_array(json);
    return NULL;
}
