/* `eval`: metrics and the top-down tree from saved counts. */
#include "cli/commands.h"
#include "cli/context.h"
#include "cli/messages.h"
#include "cli/wanted.h"
#include "counting/output/output.h"
#include "counting/result/repeat.h"
#include "counting/saved/carried.h"
#include "counting/saved/replay.h"
#include "counting/topdown/timeline.h"

/* The file does not say how to run the workload again. */
#define TARGET "-- COMMAND"

struct settings {
    const char *input, *separator, *html;
    bool topdown, whole_cores;
    uint64_t level;
    struct cli_wanted wanted;
    struct cli_context context;
    struct cli_output destination;
    struct pms_output output;
};

#define FIELD(name) offsetof(struct settings, name)

static const struct cli_option options[] = {
    {'i', "input", "FILE", cli_set_string, FIELD(input), "the saved counts; - is standard input"},
    {0, "input-separator", "SEP", cli_set_string, FIELD(separator),
     "the separator that 'perf stat -x' was given, if it is not recognised"},
    {'a', "all-cpus", NULL, cli_set_true, FIELD(whole_cores),
     "perf counted whole CPUs, which some formulas need to know"},
    {0, "topdown", NULL, cli_set_true, FIELD(topdown), "show the top-down tree"},
    {'l', "level", "N", cli_set_positive, FIELD(level), "the depth of that tree"},
    {0, "td-level", "N", cli_set_positive, FIELD(level), NULL},
    {0, "html", "FILE", cli_set_string, FIELD(html), "also write a page with charts over time"},
    {0, "metric-only", NULL, cli_set_true, FIELD(output.metrics_only), "leave out the counts"},
    {'x', "field-separator", "SEP", cli_set_string, FIELD(output.perf_separator),
     "print the columns of 'perf stat -x'"},
    {'j', "json-output", NULL, cli_set_true, FIELD(output.perf_json),
     "print the lines of 'perf stat -j'"},
    {0},
};

static const struct cli_syntax syntax = {
    .name = "eval",
    .usage = "-i FILE [-M NAMES] [--metric NAME=EXPR] [--topdown] [OPTIONS]",
    .description =
        "Computes metrics from saved counts: those of 'pmuscope stat --format json' on any "
        "machine, and those of 'perf stat' with -j or -x for the --machine that they came from.",
    .groups = (const struct cli_option_group[]){{options, 0},
                                                {cli_metric_options, FIELD(wanted)},
                                                {cli_machine_options, FIELD(context)},
                                                {cli_tables_options, FIELD(context)},
                                                {cli_die_map_options, FIELD(context)},
                                                {cli_output_options, FIELD(destination)},
                                                {0}},
    .takes_operands = true,
};

struct evaluation {
    struct settings *settings;
    struct pms_saved *saved;
    struct pms_context *context;
    struct pms_metrics *metrics;
    struct pms_topdown *topdown;
    struct pms_replay *replay;
    struct pms_timeline *timeline;
    struct pms_repeat intervals; /* for the page, which needs their sum */
    struct pms_sink sink, page;
    bool page_written;
};

static void release_evaluation(struct evaluation *evaluation)
{
    pms_sink_release(&evaluation->page);
    pms_sink_release(&evaluation->sink);
    pms_repeat_release(&evaluation->intervals);
    pms_timeline_free(evaluation->timeline);
    pms_replay_free(evaluation->replay);
    pms_topdown_free(evaluation->topdown);
    pms_metrics_free(evaluation->metrics);
    pms_context_free(evaluation->context);
    pms_saved_free(evaluation->saved);
}

static bool asks_for_metrics(const struct settings *settings)
{
    return settings->topdown || !cli_wanted_is_empty(&settings->wanted);
}

static bool uses_carried_machine(const struct evaluation *evaluation)
{
    return !evaluation->settings->context.machine && pms_saved_has_machine(evaluation->saved);
}

static struct pms_error *open_context(struct evaluation *evaluation)
{
    const struct settings *settings = evaluation->settings;
    struct pms_machine *machine = NULL;
    if (uses_carried_machine(evaluation))
        PMS_TRY(pms_saved_machine(evaluation->saved, &machine));
    else if (!settings->context.machine && (settings->topdown || settings->wanted.metrics.count))
        cli_note(
            "the file does not name its machine, so this one is assumed; --machine names another");
    return cli_context_open_on(&settings->context, machine, &evaluation->context);
}

static struct pms_error *select_metrics(struct evaluation *evaluation)
{
    const struct settings *settings = evaluation->settings;
    PMS_TRY(pms_metrics_new(evaluation->context, &evaluation->metrics));
    PMS_FOR_EACH (definition, &settings->wanted.definitions)
        PMS_TRY(pms_metrics_define(evaluation->metrics, *definition));
    PMS_FOR_EACH (names, &settings->wanted.metrics)
        PMS_TRY(pms_metrics_select(evaluation->metrics, *names));
    if (!settings->topdown)
        return NULL;
    PMS_TRY(pms_topdown_new(evaluation->context, evaluation->metrics,
                            (unsigned)PMS_MIN(settings->level, UINT32_MAX), &evaluation->topdown));
    if (pms_topdown_note(evaluation->topdown))
        cli_note("%s", pms_topdown_note(evaluation->topdown));
    return NULL;
}

static struct pms_error *extend_json(void *owner, const struct pms_result *result,
                                     struct pms_json *json)
{
    const struct evaluation *evaluation = owner;
    if (evaluation->topdown)
        PMS_TRY(pms_topdown_json(evaluation->topdown, result, TARGET, json));
    bool machine_known = evaluation->settings->context.machine || uses_carried_machine(evaluation);
    if (evaluation->settings->output.printed || !machine_known)
        return NULL;
    return pms_replay_describe_machine(evaluation->replay, json);
}

static struct pms_error *prepare(struct evaluation *evaluation, const struct pms_result *first)
{
    struct settings *settings = evaluation->settings;
    if (asks_for_metrics(settings) && !first->counts.count)
        return pms_error_new(PMS_ERROR_INVALID,
                             "%s holds no counts; save them without --metric-only",
                             settings->input);
    PMS_TRY(open_context(evaluation));
    PMS_TRY(select_metrics(evaluation));
    struct pms_replay_options chosen = {evaluation->context, uses_carried_machine(evaluation),
                                        settings->whole_cores};
    PMS_TRY(
        pms_replay_new(evaluation->saved, first, chosen, evaluation->metrics, &evaluation->replay));
    const char *title = pms_saved_title(evaluation->saved);
    settings->output.title = title ? title : settings->input;
    settings->output.format = settings->destination.format;
    settings->output.split_pmus = pms_replay_splits_pmus(evaluation->replay);
    settings->output.extend_json = extend_json;
    settings->output.owner = evaluation;
    if (settings->html) {
        PMS_TRY(pms_timeline_new(&evaluation->timeline));
        pms_timeline_set_title(evaluation->timeline, settings->output.title);
        PMS_TRY(pms_sink_open(&evaluation->page, settings->html, PMS_SINK_REPLACE, STDOUT_FILENO));
    }
    return pms_sink_open(&evaluation->sink, settings->destination.path, PMS_SINK_REPLACE,
                         STDOUT_FILENO);
}

static struct pms_error *print(struct evaluation *evaluation, const struct pms_result *result)
{
    struct pms_output *output = &evaluation->settings->output;
    struct pms_sink *sink = &evaluation->sink;
    bool as_tree = evaluation->topdown && output->format == PMS_FORMAT_TEXT &&
                   !output->perf_separator && !output->perf_json;
    if (!as_tree || !cli_wanted_is_empty(&evaluation->settings->wanted))
        PMS_TRY(pms_output_print(output, result, sink));
    if (as_tree) {
        PMS_TRY(pms_topdown_print(evaluation->topdown, result, TARGET, sink));
        PMS_TRY(pms_output_remarks(output, &(struct pms_result){.notes = result->notes}, sink));
    }
    return pms_sink_drain(sink);
}

static struct pms_error *compute(struct evaluation *evaluation, const struct pms_result **result)
{
    return asks_for_metrics(evaluation->settings) || pms_replay_moves_counts(evaluation->replay)
               ? pms_replay_evaluate(evaluation->replay, *result, result)
               : NULL;
}

/* A file may hold several runs; the page shows the first. */
static struct pms_error *add_to_page(struct evaluation *evaluation, const struct pms_result *result)
{
    if (!evaluation->timeline || evaluation->page_written)
        return NULL;
    if (result->is_interval) {
        struct pms_result counts = {result->scope_kind, .usage = result->usage,
                                    .counts = result->counts};
        PMS_TRY(pms_repeat_add(&evaluation->intervals, &counts));
        return pms_timeline_add(evaluation->timeline, result);
    }
    evaluation->page_written = true;
    PMS_TRY(pms_timeline_write(evaluation->timeline, evaluation->topdown, result, TARGET,
                               &evaluation->page.text));
    return pms_sink_close(&evaluation->page);
}

static struct pms_error *finish_page(struct evaluation *evaluation)
{
    if (!evaluation->timeline || evaluation->page_written)
        return NULL;
    struct pms_result *sum = &evaluation->intervals.total;
    PMS_TRY(pms_repeat_finish(&evaluation->intervals));
    PMS_FOR_EACH (count, &sum->counts) {
        count->value *= (double)pms_runs_summarise(count->runs).count;
        count->runs = (struct pms_runs){0};
    }
    sum->usage.elapsed *= (double)sum->runs.count;
    sum->runs.count = 0;
    const struct pms_result *total = sum;
    PMS_TRY(compute(evaluation, &total));
    return add_to_page(evaluation, total);
}

static struct pms_error *run(struct settings *settings)
{
    PMS_SCOPED(release_evaluation) struct evaluation evaluation = {settings};
    const struct pms_result *result;
    PMS_TRY(pms_saved_open(settings->input, &evaluation.saved));
    if (settings->separator)
        pms_saved_use_separator(evaluation.saved, settings->separator);
    PMS_TRY(pms_saved_next(evaluation.saved, &result));
    PMS_TRY(prepare(&evaluation, result));
    while (result) {
        PMS_TRY(compute(&evaluation, &result));
        PMS_TRY(print(&evaluation, result));
        PMS_TRY(add_to_page(&evaluation, result));
        PMS_TRY(pms_saved_next(evaluation.saved, &result));
    }
    PMS_TRY(finish_page(&evaluation));
    return pms_sink_close(&evaluation.sink);
}

static const char *find_mistake(struct settings *settings, char **operands)
{
    if (*operands && (settings->input || operands[1]))
        return "it reads one file";
    if (*operands)
        settings->input = *operands;
    if (!settings->input)
        return "name the saved counts with -i FILE";
    if (settings->level && !settings->topdown)
        return "--level needs --topdown";
    const char *separator = settings->output.perf_separator;
    if ((separator && !*separator) || (settings->separator && !*settings->separator))
        return "a separator cannot be empty";
    if (!!separator + settings->output.perf_json +
            (settings->destination.format != PMS_FORMAT_TEXT) >
        1)
        return "choose one of -x, -j and --format";
    return NULL;
}

int eval_main(int argc, char **argv)
{
    struct settings settings = {0};
    char **operands;
    int status = cli_parse(&syntax, argc, argv, &settings, &operands);
    if (status == CLI_PROCEED) {
        const char *mistake = find_mistake(&settings, operands);
        status = mistake ? cli_misuse(&syntax, "%s", mistake) : cli_fail(run(&settings));
    }
    pms_output_release(&settings.output);
    cli_wanted_release(&settings.wanted);
    cli_context_release(&settings.context);
    return status;
}
