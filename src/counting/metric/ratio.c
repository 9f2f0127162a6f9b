#include "counting/metric/ratio.h"

#include "counting/metric/state.h"
#include "hardware/context/built_in.h"

/* Any event can be a rate, so no table can name this one's first input. */
#define ANY_COUNT "count"

#define RATE ANY_COUNT " / (task\\-clock / 1e9)"

struct compiler {
    struct pms_ratio_kinds *kinds;
    const struct pms_event_list *events;
    struct pms_expr formula;
    struct pms_arena scratch;
};

static void compiler_release(struct compiler *compiler)
{
    pms_expr_release(&compiler->formula);
    pms_arena_release(&compiler->scratch);
}

bool pms_ratio_takes(const char *input, const struct pms_event *event)
{
    if (pms_equal(input, ANY_COUNT))
        return !event->tool && !*event->unit &&
               (!event->encoding_count || event->encodings[0].pmu->kind != PMS_PMU_UNCORE);
    return event->generic &&
           (pms_equal(input, event->generic) ||
            (pms_equal(input, "task-clock") && pms_equal(event->generic, "cpu-clock")));
}

/* Whether the list has the event. Time is in seconds already. */
static bool find_scale(const struct pms_event_list *events, struct pms_ratio_input *input)
{
    input->scale = 1;
    PMS_FOR_EACH (event, &events->events) {
        if (!pms_ratio_takes(input->name, event))
            continue;
        if (!pms_equal(input->name, ANY_COUNT) && event->encoding_count)
            input->scale = event->encodings[0].scale;
        return true;
    }
    return pms_equal(input->name, "duration_time");
}

static struct pms_error *add_kind(struct compiler *compiler, struct pms_ratio_kind kind,
                                  const char *formula)
{
    struct pms_ratio_kinds *kinds = compiler->kinds;
    PMS_TRY(pms_expr_parse(formula, &compiler->formula));
    if (compiler->formula.names.count != 2)
        return pms_error_new(PMS_ERROR_INVALID, "the ratio %s must name two events", formula);
    kind.event.name = compiler->formula.names.items[0].text;
    kind.over.name = compiler->formula.names.items[1].text;
    if (!find_scale(compiler->events, &kind.event) || !find_scale(compiler->events, &kind.over))
        return NULL;
    kind.event.name = PMS_NEED(pms_arena_strdup(&kinds->arena, kind.event.name));
    kind.over.name = PMS_NEED(pms_arena_strdup(&kinds->arena, kind.over.name));
    kind.words = PMS_NEED(pms_arena_strdup(&kinds->arena, kind.words));
    kind.program = kinds->program;
    size_t step;
    PMS_TRY(pms_program_input(kinds->program, 0, &kind.event.step));
    PMS_TRY(pms_program_input(kinds->program, 1, &kind.over.step));
    PMS_TRY(pms_program_link(kinds->program, &compiler->formula,
                             (size_t[]){kind.event.step, kind.over.step}, &step));
    kind.values = PMS_NEED(pms_arena_new(&kinds->arena, double, kinds->program->steps.count));
    PMS_TRY(pms_vector_push(kinds, kind));
    return pms_program_slice(kinds->program, step, &pms_vector_last(kinds)->slice);
}

static struct pms_error *add_kinds(struct compiler *compiler, const struct pms_index *index,
                                   const struct pms_index_table *table, const struct pms_rule *rule)
{
    PMS_FOR_EACH (term, &rule->terms) {
        size_t at = PMS_NONE;
        PMS_FOR_EACH_SECTION (section, index, table)
            if (section->kind == PMS_ROW_METRIC && at == PMS_NONE)
                at = pms_index_find(index, section, term->key, pms_index_key(term->key));
        if (at == PMS_NONE)
            return pms_error_new(PMS_ERROR_INVALID, "the ratio %s has no formula", term->key);
        struct pms_catalog_row row = pms_index_row(index, at);
        PMS_TRY(add_kind(
            compiler, (struct pms_ratio_kind){row.name, term->items[0].text, row.unit, row.scale},
            row.value));
    }
    return add_kind(compiler, (struct pms_ratio_kind){NULL, "/sec", "", 1}, RATE);
}

struct pms_error *pms_ratio_kinds_read(struct pms_ratio_kinds *kinds,
                                       const struct pms_event_list *events)
{
    bool any_generic = false;
    PMS_FOR_EACH (event, &events->events)
        any_generic |= event->generic != NULL;
    if (!any_generic)
        return NULL;
    kinds->program = PMS_NEED(pms_arena_new(&kinds->arena, struct pms_program, 1));
    PMS_SCOPED(compiler_release) struct compiler compiler = {kinds, events};
    struct pms_index index;
    PMS_TRY(pms_built_in_index(&index));
    PMS_FOR_EACH (table, &index.tables) {
        PMS_FOR_EACH_SECTION (section, &index, table) {
            struct pms_rule rule;
            PMS_TRY(
                pms_index_rule(&compiler.scratch, &index, section, PMS_RULE_USUAL_RATIOS, &rule));
            if (rule.text)
                return add_kinds(&compiler, &index, table, &rule);
        }
    }
    return NULL;
}

void pms_ratio_kinds_release(struct pms_ratio_kinds *kinds)
{
    PMS_FOR_EACH (kind, kinds)
        pms_vector_release(&kind->slice);
    if (kinds->program)
        pms_program_release(kinds->program);
    free(kinds->items);
    pms_arena_release(&kinds->arena);
    *kinds = (struct pms_ratio_kinds){0};
}

struct pms_metric_value pms_ratio_value(const struct pms_result *result,
                                        const struct pms_ratio *ratio)
{
    const struct pms_ratio_kind *kind = ratio->kind;
    const struct pms_count *count = &result->counts.items[ratio->count];
    const struct pms_count *over = pms_result_count(result, ratio->over);
    struct pms_metric_value row = {
        .scope = count->scope,
        .cgroup = count->cgroup,
        .metric = kind->metric,
        .unit = kind->unit,
        .coverage = over ? PMS_MIN(count->coverage, over->coverage) : count->coverage,
    };
    kind->values[kind->event.step] = count->value / kind->event.scale;
    kind->values[kind->over.step] = over ? over->value / kind->over.scale : result->usage.elapsed;
    pms_metric_judge(&row, pms_program_run(kind->program, &kind->slice, kind->values), kind->scale);
    if (row.status == PMS_METRIC_MISSING_INPUT)
        row.reason = "an input is missing, or its divisor is 0";
    return row;
}
