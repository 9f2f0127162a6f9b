#include "views/profile/graph_text.h"

#include "render/escape.h"
#include "views/profile/shorten.h"

enum {
    VALUE_WIDTH = 16,
    FORK_WIDTH = 3,
    MOST_FORKS_DRAWN = 14, /* beyond that the outer ones are a number, to leave room for names */
};

struct printer {
    const struct pms_profile *profile;
    const struct pms_event_profile *event;
    const struct pms_call_node *nodes;
    size_t node_count, width;
    const char *separator;
    struct pms_sink *sink;
};

static void add_value(const struct printer *printer, struct pms_sample_tally tally, uint64_t whole)
{
    struct pms_text *out = &printer->sink->text;
    enum pms_graph_value value = printer->profile->options.graph.value;
    if (value == PMS_VALUE_PERCENT) {
        pms_text_fixed(out, pms_percent(tally.period, whole), 2);
        pms_text_char(out, '%');
    } else {
        pms_text_unsigned(out, value == PMS_VALUE_COUNT ? tally.samples : tally.period);
    }
}

static const char *label_of(const struct printer *printer, const struct pms_call_node *node)
{
    return pms_intern_text(&printer->profile->labels, node->label);
}

static void end_line(const struct printer *printer, size_t start, const struct pms_call_node *node)
{
    struct pms_text *out = &printer->sink->text;
    pms_name_text(out, label_of(printer, node), printer->width - (out->length - start));
    pms_end_free_line(out, start, printer->separator);
}

/* The forks above the current node, outermost first. */
struct fork {
    uint32_t depth;
    bool last;
};
struct forks PMS_VECTOR_OF(struct fork);

static void add_guides(struct pms_text *out, const struct forks *forks, uint32_t depth)
{
    size_t first = 0;
    if (forks->count > MOST_FORKS_DRAWN) {
        first = forks->count - MOST_FORKS_DRAWN + 2;
        size_t start = out->length;
        pms_text_printf(out, "[%zu]", first);
        pms_text_align_left(out, start, 2 * FORK_WIDTH);
    }
    for (const struct fork *fork = forks->items + first; first++ < forks->count; fork++) {
        if (fork->depth == depth)
            pms_text_add(out, fork->last ? "`- " : "|- ");
        else
            pms_text_add(out, fork->last ? "   " : "|  ");
    }
}

/* An only child goes straight under its parent, so that only forks take up width. */
static struct pms_error *print_tree(const struct printer *printer)
{
    struct pms_text *out = &printer->sink->text;
    bool fractal = printer->profile->options.graph.shape == PMS_GRAPH_FRACTAL;
    PMS_SCOPED(pms_vector_release) struct forks forks = {0};
    for (size_t i = 1; i < printer->node_count; i++) {
        const struct pms_call_node *node = &printer->nodes[i];
        while (forks.count && pms_vector_last(&forks)->depth >= node->depth)
            forks.count--;
        if (!node->first || !node->last)
            PMS_TRY(pms_vector_push(&forks, (struct fork){node->depth, node->last}));
        size_t start = out->length;
        add_value(printer, node->total,
                  fractal ? printer->nodes[node->parent].total.period
                          : printer->event->whole.period);
        pms_text_align_right(out, start, VALUE_WIDTH);
        pms_text_add(out, "  ");
        if (forks.count)
            add_guides(out, &forks, node->depth);
        end_line(printer, start, node);
        PMS_TRY(pms_sink_drain(printer->sink));
    }
    pms_text_char(out, '\n');
    return NULL;
}

static int by_own_period(const void *left, const void *right)
{
    const struct pms_call_node *a = *(const struct pms_call_node *const *)left;
    const struct pms_call_node *b = *(const struct pms_call_node *const *)right;
    return PMS_COMPARE(b->own.period, a->own.period) ?: PMS_COMPARE(a, b);
}

struct nodes PMS_VECTOR_OF(const struct pms_call_node *);

static struct pms_error *print_stack(const struct printer *printer, const struct pms_call_node *end,
                                     struct nodes *path)
{
    struct pms_text *out = &printer->sink->text;
    bool folded = printer->profile->options.graph.shape == PMS_GRAPH_FOLDED;
    PMS_TRY(pms_vector_resize(path, end->depth));
    for (const struct pms_call_node *node = end; node->depth; node = &printer->nodes[node->parent])
        path->items[node->depth - 1] = node;
    size_t start = out->length;
    add_value(printer, end->own, printer->event->whole.period);
    for (size_t i = 0; i < path->count; i++) {
        if (folded) {
            pms_text_char(out, i ? ';' : ' ');
            pms_escape_terminal(out, label_of(printer, path->items[i]));
        } else {
            pms_text_align_right(out, start, VALUE_WIDTH);
            pms_text_add(out, "  ");
            end_line(printer, start, path->items[i]);
            start = out->length;
        }
    }
    pms_end_free_line(out, start, printer->separator);
    return pms_sink_drain(printer->sink);
}

static struct pms_error *print_stacks(const struct printer *printer)
{
    PMS_SCOPED(pms_vector_release) struct nodes ends = {0};
    PMS_SCOPED(pms_vector_release) struct nodes path = {0};
    uint64_t least = pms_graph_least_period(printer->profile, printer->event);
    for (size_t i = 1; i < printer->node_count; i++)
        if (printer->nodes[i].own.samples && printer->nodes[i].own.period >= least)
            PMS_TRY(pms_vector_push(&ends, &printer->nodes[i]));
    pms_vector_sort(&ends, by_own_period);
    uint64_t limit = printer->profile->options.graph.limit;
    for (size_t i = 0; i < ends.count && (!limit || i < limit); i++)
        PMS_TRY(print_stack(printer, ends.items[i], &path));
    return NULL;
}

struct pms_error *pms_graph_text(const struct pms_profile *profile,
                                 const struct pms_event_profile *event,
                                 const struct pms_call_tree *tree, size_t width,
                                 const char *separator, struct pms_sink *sink)
{
    struct printer printer = {profile,   event, tree->nodes.items, tree->nodes.count, width,
                              separator, sink};
    if (tree->nodes.count <= 1)
        return NULL;
    return profile->options.graph.shape <= PMS_GRAPH_FRACTAL ? print_tree(&printer)
                                                             : print_stacks(&printer);
}
