/* `eval`: metrics and the top-down tree from saved counts. */
#include "cli/commands.h"
#include "cli/context.h"
#include "cli/display.h"
#include "cli/messages.h"
#include "cli/wanted.h"
#include "counting/saved/carried.h"
#include "counting/saved/replay.h"
#include "counting/saved/totals.h"

struct settings {
    const char *input, *separator;
    bool whole_cores, of_task;
    struct cli_wanted wanted;
    struct cli_context context;
    struct cli_display_settings display;
};

#define FIELD(name) offsetof(struct settings, name)

static const struct cli_option options[] = {
    {'i', "input", "FILE", cli_set_string, FIELD(input), "the saved counts; - is standard input"},
    {0, "input-separator", "SEP", cli_set_separator, FIELD(separator),
     "the separator that 'perf stat -x' was given, if it is not recognised"},
    {'a', "all-cpus", NULL, cli_set_true, FIELD(whole_cores),
     "perf counted whole CPUs, which some formulas need to know"},
    {0, "task", NULL, cli_set_true, FIELD(of_task),
     "perf counted a command or a process, which sums over mixed cores need to know"},
    {0, "topdown", NULL, cli_set_true, FIELD(display.topdown), "show the top-down tree"},
    {'l', "level", "N", cli_set_positive, FIELD(display.topdown_level), "the depth of that tree"},
    {0},
};

static const struct cli_syntax syntax = {
    .name = "eval",
    .usage = "-i FILE [-M NAMES] [--metric NAME=EXPR] [--topdown] [OPTIONS]",
    .description =
        "Computes metrics from saved counts: those of 'pmuscope stat --format json' on any "
        "machine, and whatever else it or 'perf stat' printed for the --machine that it came from.",
    .groups = (const struct cli_option_group[]){{options, 0},
                                                {cli_metric_options, FIELD(wanted)},
                                                {cli_machine_options, FIELD(context)},
                                                {cli_tables_options, FIELD(context)},
                                                {cli_die_map_options, FIELD(context)},
                                                {cli_output_options, FIELD(display.destination)},
                                                {cli_display_options, FIELD(display)},
                                                {0}},
    .takes_operands = true,
};

struct evaluation {
    struct settings *settings;
    struct pms_saved *saved;
    struct pms_context *context;
    struct pms_metrics *metrics;
    struct pms_replay *replay;
    struct cli_display display;
    struct pms_repeat intervals, times; /* for the page, which needs their sum */
};

static void release_evaluation(struct evaluation *evaluation)
{
    pms_repeat_release(&evaluation->intervals);
    pms_repeat_release(&evaluation->times);
    pms_replay_free(evaluation->replay);
    cli_display_release(&evaluation->display);
    pms_metrics_free(evaluation->metrics);
    pms_context_free(evaluation->context);
    pms_saved_free(evaluation->saved);
}

static bool asks_for_metrics(const struct settings *settings)
{
    return settings->display.topdown || !cli_wanted_is_empty(&settings->wanted);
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
    else if (!settings->context.machine &&
             (settings->display.topdown || settings->wanted.metrics.count))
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
    return NULL;
}

static struct pms_error *describe_machine(void *owner, struct pms_json *json)
{
    const struct evaluation *evaluation = owner;
    bool machine_known = evaluation->settings->context.machine || uses_carried_machine(evaluation);
    return machine_known ? pms_replay_describe_machine(evaluation->replay, json) : NULL;
}

/* A file may hold runs with other events, or from another machine. */
static struct pms_error *bind_metrics(struct evaluation *evaluation, const struct pms_result *first)
{
    struct settings *settings = evaluation->settings;
    bool new_machine = !evaluation->replay || pms_replay_left_machine(evaluation->replay);
    pms_replay_free(PMS_TAKE(evaluation->replay));
    pms_metrics_free(PMS_TAKE(evaluation->metrics));
    if (new_machine) {
        pms_context_free(PMS_TAKE(evaluation->context));
        PMS_TRY(open_context(evaluation));
        evaluation->display.machine_described = false;
    }
    PMS_TRY(select_metrics(evaluation));
    PMS_TRY(cli_display_prepare(&evaluation->display, evaluation->context, evaluation->metrics));
    struct pms_replay_options chosen = {evaluation->context, uses_carried_machine(evaluation),
                                        settings->whole_cores, settings->of_task};
    PMS_TRY(
        pms_replay_new(evaluation->saved, first, chosen, evaluation->metrics, &evaluation->replay));
    settings->display.output.split_pmus = pms_replay_splits_pmus(evaluation->replay);
    return NULL;
}

static struct pms_error *prepare(struct evaluation *evaluation, const struct pms_result *first)
{
    struct settings *settings = evaluation->settings;
    struct cli_display *display = &evaluation->display;
    if (asks_for_metrics(settings) && !first->counts.count)
        return pms_error_new(PMS_ERROR_INVALID,
                             "%s holds no counts; save them without --metric-only",
                             settings->input);
    *display = (struct cli_display){&settings->display,
                                    .rows_beside_tree = !cli_wanted_is_empty(&settings->wanted),
                                    .describe_machine = describe_machine, .owner = evaluation};
    pms_text_add(&display->title, pms_saved_title(evaluation->saved) ?: settings->input);
    /* The file does not say how to run the workload again. */
    pms_text_add(&display->target, "-- COMMAND");
    PMS_TRY(bind_metrics(evaluation, first));
    if (display->timeline)
        pms_timeline_set_title(display->timeline, display->title.bytes);
    return cli_display_open(display);
}

static struct pms_error *compute(struct evaluation *evaluation, const struct pms_result **result)
{
    return asks_for_metrics(evaluation->settings) || pms_replay_moves_counts(evaluation->replay)
               ? pms_replay_evaluate(evaluation->replay, *result, result)
               : NULL;
}

static struct pms_error *show(struct evaluation *evaluation, const struct pms_result *result)
{
    PMS_TRY(compute(evaluation, &result));
    evaluation->settings->display.output.stated =
        result->is_interval ? NULL : pms_saved_stated_runs(evaluation->saved);
    if (!result->is_interval)
        return cli_display_total(&evaluation->display, result);
    if (evaluation->display.timeline) {
        PMS_TRY(pms_intervals_add(&evaluation->intervals, result));
        PMS_TRY(pms_intervals_time(&evaluation->times, result));
    }
    return cli_display_interval(&evaluation->display, result);
}

/* Intervals that no total follows. */
static struct pms_error *finish_page(struct evaluation *evaluation)
{
    if (!evaluation->display.timeline)
        return NULL;
    PMS_TRY(pms_intervals_finish(&evaluation->intervals));
    PMS_TRY(pms_intervals_fill_gaps(&evaluation->intervals.total, &evaluation->times));
    evaluation->display.hides_total = true;
    PMS_TRY(show(evaluation, &evaluation->intervals.total));
    evaluation->display.hides_total = false;
    return NULL;
}

static struct pms_error *move_on(struct evaluation *evaluation, const struct pms_result *result)
{
    struct settings *settings = evaluation->settings;
    if (pms_saved_begins_run(evaluation->saved)) {
        PMS_TRY(finish_page(evaluation));
        settings->display.output.in_intervals = false;
    }
    if (!pms_replay_suits(evaluation->replay, result))
        PMS_TRY(bind_metrics(evaluation, result));
    settings->display.output.title = pms_saved_title(evaluation->saved) ?: settings->input;
    return NULL;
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
        PMS_TRY(show(&evaluation, result));
        PMS_TRY(pms_saved_next(evaluation.saved, &result));
        PMS_TRY(result ? move_on(&evaluation, result) : finish_page(&evaluation));
    }
    return cli_display_close(&evaluation.display);
}

static const char *find_mistake(struct settings *settings, char **operands)
{
    if (*operands && (settings->input || operands[1]))
        return "it reads one file";
    if (*operands)
        settings->input = *operands;
    if (!settings->input)
        return "name the saved counts with -i FILE";
    if (settings->whole_cores && settings->of_task)
        return "perf counted either whole CPUs (-a) or a task (--task)";
    return cli_display_conflict(&settings->display);
}

int eval_main(int argc, char **argv)
{
    struct settings settings = {.display.log_fd = STDOUT_FILENO};
    char **operands;
    int status = cli_parse(&syntax, argc, argv, &settings, &operands);
    if (status == CLI_PROCEED) {
        const char *mistake = find_mistake(&settings, operands);
        status = mistake ? cli_misuse(&syntax, "%s", mistake) : cli_fail(run(&settings));
    }
    pms_output_release(&settings.display.output);
    cli_wanted_release(&settings.wanted);
    cli_context_release(&settings.context);
    return status;
}
