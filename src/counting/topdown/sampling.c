/* Chooses the event to sample for a node: its own if this machine has it, else an ancestor's. */
#include "base/parse.h"
#include "counting/metric/source.h"
#include "counting/topdown/tree.h"

/* The tables write "Sample with: A.B_PS;C.D. Related...". */
static struct pms_error *add_described(struct pms_arena *arena, const char *description,
                                       struct pms_strings *events)
{
    static const char marker[] = "Sample with:";
    const char *list = strstr(description, marker);
    if (!list)
        return NULL;
    list += strlen(marker);
    const char *end = strstr(list, ". ");
    size_t length = end ? (size_t)(end - list) : strlen(list) - pms_ends_with(list, ".");
    return pms_split(arena, PMS_NEED(pms_arena_strndup(arena, list, length)), "; ", events);
}

static struct pms_error *add_ruled(const struct pms_rule *rule, const char *metric,
                                   struct pms_strings *events)
{
    PMS_FOR_EACH (term, &rule->terms)
        if (pms_equal_any_case(term->key, metric))
            PMS_TRY(pms_vector_push(events, term->items[0].text));
    return NULL;
}

static void spell(const struct pms_topdown_tree *tree, const char *name, bool precise,
                  struct pms_text *out)
{
    if (tree->pmu && !strchr(name, '/'))
        pms_text_printf(out, "%s/%s/%s", tree->pmu, name, precise ? "P" : "");
    else
        pms_text_printf(out, "%s%s", name, precise && !strpbrk(name, ":/") ? ":P" : "");
}

/* A guest without precise sampling also lacks the registers that config1 is written to. */
static struct pms_error *is_offered(const struct pms_encoding *encoding, bool *offered)
{
    const char *highest;
    PMS_TRY(pms_pmu_value(encoding->pmu, "caps/max_precise", &highest));
    *offered = !highest || !pms_equal(highest, "0") ||
               (!encoding->config[1] && encoding->table_precise != 2);
    return NULL;
}

/* Appends nothing if the machine cannot sample it. */
static struct pms_error *try_event(const struct pms_topdown *topdown,
                                   const struct pms_topdown_tree *tree, struct pms_arena *arena,
                                   const char *name, struct pms_text *out)
{
    /* Intel's suffix for "sample it precisely" is no part of the name. */
    bool precise = pms_ends_with(name, "_PS");
    if (precise)
        name = PMS_NEED(pms_arena_strndup(arena, name, strlen(name) - strlen("_PS")));
    const struct pms_event *event;
    PMS_TRY(pms_events_probe(topdown->probed, name, tree->pmu ? tree->core : NULL, &event));
    bool offered = false;
    if (pms_event_presence(event) == PMS_EVENT_COUNTABLE && event->encoding_count)
        PMS_TRY(is_offered(&event->encodings[0], &offered));
    if (offered)
        spell(tree, name, precise || event->encodings[0].table_precise, out);
    return NULL;
}

struct pms_error *pms_topdown_sample_event(const struct pms_topdown *topdown, size_t node,
                                           struct pms_text *out)
{
    PMS_SCOPED(pms_arena_release) struct pms_arena arena = {0};
    PMS_SCOPED(pms_vector_release) struct pms_strings events = {0};
    const struct pms_topdown_tree *tree = &topdown->trees.items[topdown->nodes.items[node].tree];
    const struct pms_rule *rule;
    PMS_TRY(
        pms_catalog_rule(topdown->context->catalog, tree->core, PMS_RULE_TOPDOWN_SAMPLING, &rule));
    for (; node != PMS_NONE; node = topdown->nodes.items[node].parent) {
        const struct pms_defined_metric *metric = &topdown->nodes.items[node].metric;
        PMS_TRY(add_described(&arena, metric->description, &events));
        PMS_TRY(add_ruled(rule, metric->name, &events));
    }
    size_t start = out->length;
    for (size_t i = 0; i < events.count && out->length == start; i++)
        PMS_TRY(try_event(topdown, tree, &arena, events.items[i], out));
    if (out->length == start)
        spell(tree, "cycles", false, out);
    return pms_text_check(out);
}
