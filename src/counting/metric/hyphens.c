/* perf reads cache-misses as a subtraction. Where that cannot be meant, it is the event. */
#include "counting/metric/state.h"

#define MOST_PIECES 8

struct joiner {
    struct pms_metrics *metrics;
    struct pms_metric_source *source;
    const char *formula;
    struct pms_expr expr;
};

static void release_joiner(struct joiner *joiner)
{
    pms_expr_release(&joiner->expr);
}

static struct pms_error *is_event(const struct joiner *joiner, const char *name, bool *known)
{
    enum pms_presence presence;
    PMS_TRY(joiner->source->probe(joiner->source, name, NULL, &presence));
    *known = presence != PMS_EVENT_UNKNOWN;
    return NULL;
}

static struct pms_error *has_meaning(const struct joiner *joiner, const char *name, bool *known)
{
    PMS_SCOPED(pms_vector_release) struct pms_defined_metrics found = {0};
    PMS_TRY(pms_catalog_metric(joiner->metrics->context->catalog, name, &found));
    *known = found.count || pms_metrics_definition(joiner->metrics, name);
    return *known ? NULL : is_event(joiner, name, known);
}

static bool hyphen_follows(const struct joiner *joiner, size_t at)
{
    const struct pms_expr_name *name = &joiner->expr.names.items[at];
    return at + 1 < joiner->expr.names.count && name[1].start == name->end + 1 &&
           joiner->formula[name->end] == '-';
}

/* The last name of the longest event that starts at `first`; `first` if there is none. */
static struct pms_error *longest_event(const struct joiner *joiner, size_t first, size_t *last)
{
    const struct pms_expr_name *names = joiner->expr.names.items;
    PMS_SCOPED(pms_text_release) struct pms_text joined = {0};
    bool pieces_known = true;
    *last = first;
    for (size_t at = first; at + 1 < first + MOST_PIECES && hyphen_follows(joiner, at); at++) {
        if (at == first) {
            pms_text_add(&joined, names[at].text);
            PMS_TRY(has_meaning(joiner, names[at].text, &pieces_known));
        }
        if (pieces_known)
            PMS_TRY(has_meaning(joiner, names[at + 1].text, &pieces_known));
        pms_text_printf(&joined, "-%s", names[at + 1].text);
        const char *name = pms_text_string(&joined);
        PMS_TRY(pms_text_check(&joined));
        bool known = false;
        if (!pieces_known)
            PMS_TRY(is_event(joiner, name, &known));
        if (known)
            *last = at + 1;
    }
    return NULL;
}

struct pms_error *pms_metrics_join_hyphens(struct pms_metrics *metrics,
                                           struct pms_metric_source *source, const char **formula)
{
    PMS_SCOPED(release_joiner) struct joiner joiner = {metrics, source, *formula};
    PMS_SCOPED(pms_text_release) struct pms_text rewritten = {0};
    PMS_TRY(pms_expr_parse(*formula, &joiner.expr));
    size_t copied = 0;
    for (size_t at = 0, last; at < joiner.expr.names.count; at++) {
        PMS_TRY(longest_event(&joiner, at, &last));
        for (; at < last; at++) {
            size_t hyphen = joiner.expr.names.items[at].end;
            pms_text_append(&rewritten, *formula + copied, hyphen - copied);
            pms_text_char(&rewritten, '\\');
            copied = hyphen;
        }
    }
    pms_text_add(&rewritten, *formula + copied);
    const char *text = pms_text_string(&rewritten);
    PMS_TRY(pms_text_check(&rewritten));
    *formula = PMS_NEED(pms_arena_strdup(&metrics->arena, text));
    return NULL;
}
