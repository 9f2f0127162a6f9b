#include "counting/saved/replay.h"

#include "counting/saved/carried.h"
#include "counting/saved/describe.h"
#include "counting/saved/grid.h"
#include "counting/saved/placing.h"
#include "counting/saved/reader.h"
#include "counting/saved/totals.h"

struct pms_replay {
    struct pms_metric_source source; /* first, so that a pointer to it leads here */
    const struct pms_saved *saved;
    struct pms_replay_options options;
    struct pms_metrics *metrics;
    struct pms_matcher matcher;
    struct pms_scopes machine_dies;
    struct pms_strings dies;
    struct pms_placing placing;
    struct pms_grid grid;
    struct pms_result result;
    struct pms_repeat repeat;
    /* Of the file, when the metrics were bound or last found to suit it. */
    size_t machines, texts;
    enum pms_scope_kind scope_kind;
};

static struct pms_error *read_literal(struct pms_metric_source *source, enum pms_literal literal,
                                      const struct pms_pmu *core, double *value)
{
    const struct pms_replay *replay = (const struct pms_replay *)source;
    const struct pms_replay_options *options = &replay->options;
    bool of_run = literal == PMS_LITERAL_CORE_WIDE || literal == PMS_LITERAL_TARGET_CPU;
    if (literal == PMS_LITERAL_SLOTS || !(options->carried || (of_run && replay->saved->machine)))
        return pms_literal_read(options->context, literal, core, options->whole_cores, value);
    *value = pms_saved_literal(replay->saved, literal);
    return NULL;
}

static struct pms_error *probe(struct pms_metric_source *source, const char *name,
                               const struct pms_pmu *core, enum pms_presence *presence)
{
    return pms_matcher_probe(&((struct pms_replay *)source)->matcher, name, core, presence);
}

static struct pms_error *find(struct pms_metric_source *source, const char *name,
                              const struct pms_pmu *core, struct pms_metric_event *event)
{
    return pms_matcher_find(&((struct pms_replay *)source)->matcher, name, core, event);
}

static struct pms_error *supplies(struct pms_metric_source *source, const char *name,
                                  const struct pms_pmu *core, bool *supplied)
{
    return pms_matcher_has(&((struct pms_replay *)source)->matcher, name, core, supplied);
}

static struct pms_error *list_dies(struct pms_replay *replay)
{
    if (replay->options.carried)
        return pms_saved_dies(replay->saved, &replay->dies);
    PMS_TRY(pms_scopes_open(replay->options.context, PMS_SCOPE_DIE, 0, &replay->machine_dies));
    PMS_FOR_EACH (die, &replay->machine_dies.list)
        PMS_TRY(pms_vector_push(&replay->dies, die->label));
    return NULL;
}

struct pms_error *pms_replay_new(const struct pms_saved *saved, const struct pms_result *first,
                                 struct pms_replay_options options, struct pms_metrics *metrics,
                                 struct pms_replay **replay)
{
    struct pms_replay *made = *replay = PMS_NEED(calloc(1, sizeof(*made)));
    options.whole_cores |= first->scope_kind >= PMS_SCOPE_CPU;
    *made = (struct pms_replay){{read_literal, probe, find, supplies},
                                saved,
                                options,
                                metrics,
                                {.events.context = options.context}};
    PMS_TRY(pms_matcher_start(&made->matcher, first));
    made->machines = saved->machines;
    made->scope_kind = first->scope_kind;
    if (saved->from_perf && !saved->is_document)
        PMS_TRY(pms_placing_start(&made->placing, &made->matcher, first));
    PMS_TRY(pms_metrics_bind_source(metrics, &made->source));
    made->grid = (struct pms_grid){&made->matcher, &made->dies, pms_metrics_scope_kinds(metrics)};
    return made->grid.kinds >> PMS_SCOPE_DIE & 1 ? list_dies(made) : NULL;
}

void pms_replay_free(struct pms_replay *replay)
{
    if (!replay)
        return;
    pms_repeat_release(&replay->repeat);
    pms_result_release(&replay->result);
    pms_grid_release(&replay->grid);
    pms_placing_release(&replay->placing);
    pms_vector_release(&replay->dies);
    pms_scopes_release(&replay->machine_dies);
    pms_matcher_release(&replay->matcher);
    free(replay);
}

/* Appends the metrics of each cgroup to `result`. */
static struct pms_error *evaluate(struct pms_replay *replay, const struct pms_result *counts,
                                  struct pms_result *result)
{
    PMS_SCOPED(pms_map_release) struct pms_map done = {0};
    bool has_cgroups = false;
    PMS_FOR_EACH (row, &counts->counts)
        has_cgroups |= row->cgroup != NULL;
    for (size_t i = 0; i < (has_cgroups ? counts->counts.count : 1); i++) {
        const struct pms_count *row = has_cgroups ? &counts->counts.items[i] : NULL;
        const char *cgroup = row ? row->cgroup : NULL;
        bool is_time = row && !cgroup && pms_ends_with(row->event, "_time");
        if (is_time || pms_map_get(&done, (uintptr_t)cgroup) != PMS_NONE)
            continue;
        PMS_TRY(pms_map_put(&done, (uintptr_t)cgroup, 0));
        struct pms_metric_inputs inputs;
        PMS_TRY(pms_grid_fill(&replay->grid, counts, cgroup, &inputs));
        PMS_TRY(pms_metrics_evaluate(replay->metrics, &inputs, result));
    }
    return NULL;
}

/* As `stat -r` does it: for each run, and then the mean. */
static struct pms_error *evaluate_runs(struct pms_replay *replay, const struct pms_result *saved)
{
    PMS_SCOPED(pms_result_release) struct pms_result run = {0};
    pms_repeat_release(&replay->repeat);
    replay->repeat = (struct pms_repeat){0};
    for (size_t i = 0; i < saved->runs.count; i++) {
        pms_result_clear(&run);
        PMS_TRY(pms_saved_pick_run(saved, i, &run));
        PMS_TRY(evaluate(replay, &run, &run));
        run.counts.count = 0;
        PMS_TRY(pms_repeat_add(&replay->repeat, &run));
    }
    PMS_TRY(pms_repeat_finish(&replay->repeat));
    PMS_FOR_EACH (metric, &replay->repeat.total.metrics)
        PMS_TRY(pms_vector_push(&replay->result.metrics, *metric));
    return NULL;
}

static struct pms_error *copy_counts(const struct pms_result *from, struct pms_result *to)
{
    pms_result_clear(to);
    to->scope_kind = from->scope_kind;
    to->is_interval = from->is_interval;
    to->time = from->time;
    to->usage = from->usage;
    PMS_FOR_EACH (run, &from->runs)
        PMS_TRY(pms_vector_push(&to->runs, *run));
    PMS_FOR_EACH (count, &from->counts)
        PMS_TRY(pms_vector_push(&to->counts, *count));
    PMS_FOR_EACH (note, &from->notes)
        PMS_TRY(pms_vector_push(&to->notes, *note));
    return NULL;
}

struct pms_error *pms_replay_evaluate(struct pms_replay *replay, const struct pms_result *saved,
                                      const struct pms_result **result)
{
    struct pms_strings *notes = &replay->result.notes;
    replay->grid.from_perf = replay->saved->from_perf;
    replay->grid.target = replay->options.whole_cores ? PMS_TARGET_CPUS : replay->saved->target;
    if (replay->grid.target == PMS_TARGET_UNSAID && replay->options.of_task)
        replay->grid.target = PMS_TARGET_TASKS;
    PMS_TRY(copy_counts(saved, &replay->result));
    pms_placing_apply(&replay->placing, &replay->matcher, &replay->result);
    PMS_TRY(saved->runs.count ? evaluate_runs(replay, &replay->result)
                              : evaluate(replay, &replay->result, &replay->result));
    PMS_FOR_EACH (note, &replay->matcher.notes)
        PMS_TRY(pms_vector_push(notes, *note));
    if (replay->grid.saw_repeats)
        PMS_TRY(pms_vector_push(notes, "where an event was counted more than once, the metrics use "
                                       "the count that covers the most time"));
    *result = &replay->result;
    return NULL;
}

bool pms_replay_suits(struct pms_replay *replay, const struct pms_result *result)
{
    const struct pms_saved *saved = replay->saved;
    if (pms_replay_left_machine(replay) || result->scope_kind != replay->scope_kind)
        return false;
    /* Within a run, only a new name can be a new event. */
    if (!saved->begins_run && replay->texts == saved->texts.entries.count)
        return true;
    replay->texts = saved->texts.entries.count;
    PMS_SCOPED(pms_map_release) struct pms_map used = {0};
    PMS_FOR_EACH (row, &result->counts) {
        size_t column = pms_matcher_column(&replay->matcher, row);
        PMS_OWNED(pms_error_free) struct pms_error *error = NULL;
        if (column == PMS_NONE || (error = pms_map_put(&used, column, 0)))
            return false;
    }
    return !saved->begins_run || used.count == replay->matcher.columns.count;
}

bool pms_replay_left_machine(const struct pms_replay *replay)
{
    return replay->machines != replay->saved->machines;
}

bool pms_replay_moves_counts(const struct pms_replay *replay)
{
    return replay->placing.labels.count;
}

bool pms_replay_splits_pmus(const struct pms_replay *replay)
{
    return replay->matcher.several_pmus;
}

struct pms_error *pms_replay_describe_machine(struct pms_replay *replay, struct pms_json *json)
{
    if (replay->options.carried)
        return pms_saved_copy_machine(replay->saved, json);
    PMS_TRY(pms_matcher_resolve(&replay->matcher));
    return pms_saved_describe_machine(&replay->matcher.events, replay->options.whole_cores, json);
}
