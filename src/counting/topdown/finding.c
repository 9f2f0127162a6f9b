/* Lays the values of one scope over a tree, and follows them down to the bottleneck. */
#include "counting/topdown/tree.h"
#include "render/escape.h"

/* The thresholds of level 1, in percent, where a table has none. */
#define NOTABLE_LOSS 10
#define NOTABLE_WORK 70

struct survey {
    const struct pms_topdown *topdown;
    const struct pms_metric_value **rows; /* for each node, in the current scope */
    const char *target;
    struct pms_topdown_finding finding;
};

static void release_survey(struct survey *survey)
{
    free(survey->rows);
    pms_vector_release(&survey->finding.branches);
    pms_text_release(&survey->finding.sentence);
    pms_text_release(&survey->finding.command);
}

static struct pms_topdown_share make_branch(size_t node, const struct pms_metric_value *row)
{
    /* A few tables give plain fractions. */
    double percent = pms_unit_is_percent(row->unit) ? row->value : 100 * row->value;
    bool in_range = pms_unit_is_percent(row->unit) || (percent >= 0 && percent <= 100);
    return (struct pms_topdown_share){node, row, percent, row->status == PMS_METRIC_OK && in_range};
}

static int compare_branches(const void *left, const void *right)
{
    const struct pms_topdown_share *a = left, *b = right;
    if (a->sound != b->sound)
        return b->sound - a->sound;
    int order = a->sound ? PMS_COMPARE(b->percent, a->percent) : 0;
    return order ? order : PMS_COMPARE(a->node, b->node);
}

static bool stands_out(const struct pms_topdown_node *node, const struct pms_topdown_share *branch)
{
    if (!branch->sound)
        return false;
    if (*node->metric.threshold)
        return branch->row->over_threshold;
    return branch->percent > (node->level > 1 ? 0 : node->useful ? NOTABLE_WORK : NOTABLE_LOSS);
}

static struct pms_error *add_children(struct survey *survey, const struct pms_topdown_tree *tree,
                                      size_t parent, bool on_path)
{
    const struct pms_topdown_node *nodes = survey->topdown->nodes.items;
    PMS_SCOPED(pms_vector_release) PMS_VECTOR(struct pms_topdown_share) children = {0};
    for (size_t node = tree->first; node < tree->first + tree->count; node++)
        if (nodes[node].parent == parent && survey->rows[node])
            PMS_TRY(pms_vector_push(&children, make_branch(node, survey->rows[node])));
    pms_vector_sort(&children, compare_branches);
    PMS_FOR_EACH (child, &children) {
        child->last = child == pms_vector_last(&children);
        child->on_path = on_path && stands_out(&nodes[child->node], child);
        on_path &= !child->on_path;
        PMS_TRY(pms_vector_push(&survey->finding.branches, *child));
        PMS_TRY(add_children(survey, tree, child->node, child->on_path));
    }
    return NULL;
}

static void add_sentence(struct pms_text *out, const char *text)
{
    const char *end = strstr(text, ". ");
    size_t length = end ? (size_t)(end - text) : strlen(text) - pms_ends_with(text, ".");
    if (length)
        pms_text_printf(out, " %.*s.", (int)length, text);
}

static void describe_bottleneck(const struct pms_topdown_node *nodes,
                                struct pms_topdown_finding *finding)
{
    struct pms_text *out = &finding->sentence;
    const struct pms_topdown_node *node = &nodes[finding->bottleneck->node];
    pms_text_printf(out, "The bottleneck is %s, at ", node->metric.name);
    pms_text_fixed(out, finding->bottleneck->percent, 1);
    pms_text_char(out, '%');
    const char *joint = ", under ";
    PMS_FOR_EACH (branch, &finding->branches) {
        if (branch->on_path && branch != finding->bottleneck) {
            pms_text_printf(out, "%s%s", joint, branch->row->metric);
            joint = " > ";
        }
    }
    pms_text_char(out, '.');
    add_sentence(out, node->metric.brief);
}

static void describe(const struct pms_topdown_node *nodes, struct pms_topdown_finding *finding)
{
    struct pms_text *out = &finding->sentence;
    const struct pms_topdown_share *doubt = NULL;
    PMS_FOR_EACH (branch, &finding->branches)
        if (!doubt && !branch->sound && nodes[branch->node].level == 1)
            doubt = branch;
    if (finding->bottleneck)
        describe_bottleneck(nodes, finding);
    else if (doubt)
        pms_text_add(out, "No bottleneck can be named.");
    else
        pms_text_add(out, "No category is large enough to be called a bottleneck.");
    if (!doubt)
        return;
    if (!finding->has_values)
        pms_text_printf(out, " An input is missing: %s%s", doubt->row->reason,
                        pms_ends_with(doubt->row->reason, "?") ? "" : ".");
    else
        pms_text_printf(out, " Level 1 is not whole, since a category is %s.",
                        __builtin_isnan(doubt->percent) ? "missing" : "out of range");
}

static struct pms_error *write_command(const struct survey *survey,
                                       struct pms_topdown_finding *finding)
{
    PMS_SCOPED(pms_text_release) struct pms_text event = {0};
    PMS_TRY(pms_topdown_sample_event(survey->topdown, finding->bottleneck->node, &event));
    pms_text_add(&finding->command, "pmuscope record -e ");
    pms_escape_shell(&finding->command, pms_text_string(&event));
    if (survey->target && *survey->target)
        pms_text_printf(&finding->command, " %s", survey->target);
    return pms_text_check(&event);
}

/* Leaves the finding without branches if the scope has no core of this type. */
static struct pms_error *examine(struct survey *survey, const struct pms_topdown_tree *tree)
{
    struct pms_topdown_finding *finding = &survey->finding;
    finding->pmu = tree->pmu;
    finding->branches.count = finding->sentence.length = finding->command.length = 0;
    finding->bottleneck = NULL;
    finding->has_values = false;
    PMS_TRY(add_children(survey, tree, PMS_NONE, true));
    PMS_FOR_EACH (branch, &finding->branches) {
        finding->has_values |= !__builtin_isnan(branch->percent);
        if (branch->on_path)
            finding->bottleneck = branch;
    }
    describe(survey->topdown->nodes.items, finding);
    if (finding->bottleneck)
        PMS_TRY(write_command(survey, finding));
    pms_text_string(&finding->sentence);
    pms_text_string(&finding->command);
    PMS_TRY(pms_text_check(&finding->sentence));
    return pms_text_check(&finding->command);
}

static bool in_scope(const struct pms_topdown_finding *finding, const struct pms_metric_value *row)
{
    return pms_equal(row->scope, finding->scope) &&
           pms_equal(row->cgroup ? row->cgroup : "", finding->cgroup ? finding->cgroup : "");
}

struct pms_error *pms_topdown_visit(const struct pms_topdown *topdown,
                                    const struct pms_result *result, const char *target,
                                    pms_topdown_visitor *visit, void *state)
{
    const size_t row_size = sizeof(const struct pms_metric_value *);
    PMS_SCOPED(release_survey) struct survey survey = {topdown, .target = target};
    survey.rows = PMS_NEED(calloc(topdown->nodes.count, row_size));
    const struct pms_metric_value *rows = result->metrics.items;
    for (size_t at = 0; at < result->metrics.count;) {
        survey.finding.scope = rows[at].scope;
        survey.finding.cgroup = rows[at].cgroup;
        memset(survey.rows, 0, topdown->nodes.count * row_size);
        for (; at < result->metrics.count && in_scope(&survey.finding, &rows[at]); at++) {
            size_t node = pms_topdown_node_of(topdown, &rows[at]);
            if (node != PMS_NONE)
                survey.rows[node] = &rows[at];
        }
        PMS_FOR_EACH (tree, &topdown->trees) {
            PMS_TRY(examine(&survey, tree));
            if (survey.finding.branches.count)
                PMS_TRY(visit(topdown, &survey.finding, state));
        }
    }
    return NULL;
}

void pms_topdown_place(struct pms_text *out, const char *scope, const char *cgroup, const char *pmu)
{
    const char *parts[] = {scope && !pms_equal(scope, "all") ? scope : NULL, cgroup, pmu};
    const char *joint = "";
    for (size_t i = 0; i < PMS_LENGTH(parts); i++) {
        if (parts[i]) {
            pms_text_printf(out, "%s%s", joint, parts[i]);
            joint = ", ";
        }
    }
}
