/* Lays the values of one scope over a tree, and follows them down to the bottleneck. */
#include "counting/topdown/tree.h"
#include "render/escape.h"

/* The thresholds of level 1, in percent, where a table has none. */
#define NOTABLE_LOSS 10
#define NOTABLE_WORK 70
/* In points: how far level 1 may be from 100%, and a share below 0 that only rounds to nothing. */
#define MOST_IMBALANCE 10
#define NEARLY_NOTHING 0.5

/* Why a set of siblings cannot be ranked. */
struct doubt {
    enum { NO_DOUBT, OUT_OF_RANGE, UNBALANCED, MISSING } kind;
    const struct pms_metric_value *row; /* the sibling at fault */
    double sum;                         /* of the sound ones */
};

struct shares PMS_VECTOR_OF(struct pms_topdown_share);

struct survey {
    const struct pms_topdown *topdown;
    const struct pms_metric_value **rows; /* for each node, in the current scope */
    const char *target;
    struct pms_topdown_finding finding;
    struct doubt doubt; /* what ended the path */
};

static void release_survey(struct survey *survey)
{
    free(survey->rows);
    pms_vector_release(&survey->finding.branches);
    pms_text_release(&survey->finding.sentence);
    pms_text_release(&survey->finding.command);
}

static struct pms_topdown_share make_branch(const struct survey *survey, size_t node,
                                            const struct pms_topdown_share *parent)
{
    const struct pms_metric_value *row = survey->rows[node];
    /* A few tables give plain fractions. */
    double percent = pms_unit_is_percent(row->unit) ? row->value : 100 * row->value;
    /* Formulas that move the cost of a misprediction overshoot where there is nothing to move. */
    if (percent < 0 && percent > -NEARLY_NOTHING)
        percent = 0;
    const char *flaw =
        __builtin_isnan(percent) ? row->reason
        : percent < 0 || (percent > 100 && (row->status || !pms_unit_is_percent(row->unit)))
            ? "out of range"
            : NULL;
    if (survey->topdown->nodes.items[node].of_parent) {
        percent = parent->sound ? percent * parent->percent / 100 : PMS_NO_VALUE;
        flaw = parent->sound ? flaw : "it is a share of a category that has no sound value";
    }
    return (struct pms_topdown_share){node, row, percent, flaw, !flaw && !__builtin_isnan(percent)};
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

/* What the sound siblings leave of their parent may all belong to one that is missing. */
static struct doubt find_doubt(const struct pms_topdown_node *nodes, const struct shares *siblings,
                               const struct pms_topdown_share *parent,
                               const struct pms_topdown_share *largest)
{
    const struct pms_topdown_share *missing = NULL;
    double sum = 0;
    PMS_FOR_EACH (sibling, siblings) {
        if (sibling->sound)
            sum += sibling->percent;
        else if (!__builtin_isnan(sibling->percent))
            return (struct doubt){OUT_OF_RANGE, sibling->row};
        else if (!missing || nodes[missing->node].useful)
            missing = sibling;
    }
    double left = (parent ? parent->percent : 100) - sum;
    if (!parent && (left < -MOST_IMBALANCE || (left > MOST_IMBALANCE && !missing)))
        return (struct doubt){UNBALANCED, .sum = sum};
    bool harmless =
        missing && largest &&
        (left <= largest->percent || (nodes[missing->node].useful && left <= NOTABLE_WORK));
    return missing && !harmless ? (struct doubt){MISSING, missing->row} : (struct doubt){NO_DOUBT};
}

static struct pms_error *add_children(struct survey *survey, const struct pms_topdown_tree *tree,
                                      const struct pms_topdown_share *parent)
{
    const struct pms_topdown_node *nodes = survey->topdown->nodes.items;
    PMS_SCOPED(pms_vector_release) struct shares children = {0};
    for (size_t node = tree->first; node < tree->first + tree->count; node++)
        if (nodes[node].parent == (parent ? parent->node : PMS_NONE) && survey->rows[node])
            PMS_TRY(pms_vector_push(&children, make_branch(survey, node, parent)));
    pms_vector_sort(&children, compare_branches);
    if (!parent || parent->on_path) {
        struct pms_topdown_share *largest = NULL;
        PMS_FOR_EACH (child, &children)
            if (!largest && stands_out(&nodes[child->node], child))
                largest = child;
        survey->doubt = find_doubt(nodes, &children, parent, largest);
        if (largest && !survey->doubt.kind)
            largest->on_path = true;
    }
    PMS_FOR_EACH (child, &children) {
        child->last = child == pms_vector_last(&children);
        PMS_TRY(pms_vector_push(&survey->finding.branches, *child));
        PMS_TRY(add_children(survey, tree, child));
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

static void describe(const struct pms_topdown_node *nodes, const struct doubt *doubt,
                     struct pms_topdown_finding *finding)
{
    struct pms_text *out = &finding->sentence;
    if (finding->bottleneck)
        describe_bottleneck(nodes, finding);
    if (!doubt->kind) {
        if (!finding->bottleneck)
            pms_text_add(out, "No category is large enough to be called a bottleneck.");
        return;
    }
    pms_text_add(out, finding->bottleneck ? " No part of it can be named"
                                          : "No bottleneck can be named");
    if (doubt->kind == UNBALANCED) {
        pms_text_add(out, ", since level 1 adds up to ");
        pms_text_fixed(out, doubt->sum, 0);
        pms_text_add(out, "%, not to 100%.");
    } else if (doubt->kind == OUT_OF_RANGE) {
        pms_text_printf(out, ", since %s is out of range.", doubt->row->metric);
    } else if (finding->has_values) {
        pms_text_printf(out, ", since %s is missing and could be the largest.", doubt->row->metric);
    } else {
        const char *reason = doubt->row->reason;
        pms_text_printf(out, ". An input is missing: %s%s", reason,
                        pms_ends_with(reason, "?") ? "" : ".");
    }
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
    finding->whole = "slots";
    PMS_TRY(add_children(survey, tree, NULL));
    PMS_FOR_EACH (branch, &finding->branches) {
        finding->has_values |= !__builtin_isnan(branch->percent);
        if (branch->on_path)
            finding->bottleneck = branch;
        if (survey->topdown->nodes.items[branch->node].level == 1 &&
            pms_ends_with(branch->row->unit, "cycles"))
            finding->whole = "cycles";
    }
    describe(survey->topdown->nodes.items, &survey->doubt, finding);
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
