#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/views/input.h"
#include "cli/views/view.h"
#include "cli/views/weight.h"
#include "views/flame/flame.h"

#define DEFAULT_PAGE "flamegraph.html"

struct settings {
    struct cli_input input;
    const char *output, *baseline, *event, *title;
    bool folded, periods, inlines, threads;
};

#define FIELD(member) offsetof(struct settings, member)

static const struct cli_option options[] = {
    {'o', "output", "FILE", cli_set_string, FIELD(output),
     "write to FILE (default: standard output, or " DEFAULT_PAGE " for a page on a terminal)"},
    {0, "folded", NULL, cli_set_true, FIELD(folded),
     "write a line for each stack, with its samples or microseconds, instead of a page"},
    {0, "period", NULL, cli_set_true, FIELD(periods),
     "give folded stacks event counts, not samples"},
    {0, "threads", NULL, cli_set_true, FIELD(threads), "keep each thread's stacks apart"},
    {0, "diff", "OLD", cli_set_string, FIELD(baseline), "compare with an older recording"},
    {'e', "event", "NAME", cli_set_string, FIELD(event),
     "only this event (default: all on a page, the first when folded)"},
    {0, "title", "TEXT", cli_set_string, FIELD(title), "the page's heading"},
    {0, "stdio", NULL, cli_accept},
    {0},
};

static const struct cli_syntax syntax = {
    .name = "flamegraph",
    .usage = "[--diff OLD] [OPTIONS] [FILE]",
    .description = "Draws a recording's call stacks as one HTML page with zoom and search, or "
                   "writes them as folded text. FILE is the same as -i FILE.",
    .groups = (const struct cli_option_group[]){{cli_input_options, FIELD(input)},
                                                {options, 0},
                                                {cli_inline_options, FIELD(inlines)},
                                                {cli_weight_options, FIELD(input)},
                                                {cli_depth_options, FIELD(input)},
                                                {cli_filter_options, FIELD(input)},
                                                {0}},
    .takes_operands = true,
};

static struct pms_error *no_event(const struct settings *settings, const struct pms_flame *flame)
{
    PMS_SCOPED(pms_text_release) struct pms_text names = {0};
    PMS_FOR_EACH (event, &flame->events) {
        bool in_new = event->current.samples, in_old = event->baseline.samples;
        if (in_new || in_old)
            pms_text_printf(&names, "\n%s", event->name);
        if (flame->compared && in_new != in_old)
            pms_text_printf(&names, " (only in the %s recording)", in_new ? "new" : "old");
    }
    if (!names.length)
        return pms_error_new(PMS_ERROR_NOT_FOUND, "no samples to draw");
    return pms_error_new(PMS_ERROR_NOT_FOUND, "no samples of %s%s; there are samples of:%s",
                         settings->event ?: "the same event", flame->compared ? " in both" : "",
                         pms_text_string(&names));
}

static struct pms_error *choose_events(const struct settings *settings,
                                       const struct pms_flame *flame, struct pms_indexes *chosen)
{
    const char *wanted = settings->event;
    for (size_t i = 0; i < flame->events.count; i++) {
        const struct pms_flame_event *event = &flame->events.items[i];
        bool named = !wanted || pms_costs_event_is(&flame->costs, i, wanted);
        if (named && event->current.samples && (!flame->compared || event->baseline.samples))
            PMS_TRY(pms_vector_push(chosen, i));
    }
    return chosen->count ? NULL : no_event(settings, flame);
}

static struct pms_error *write_page(const struct settings *settings, const struct pms_flame *flame,
                                    const struct pms_indexes *events, struct pms_sink *sink)
{
    PMS_SCOPED(pms_text_release) struct pms_text title = {0};
    const char *input = settings->input.path ?: "perf.data";
    if (settings->baseline)
        pms_text_printf(&title, "From %s to %s", settings->baseline, input);
    else
        pms_text_printf(&title, "Flame graph of %s", input);
    PMS_TRY(pms_text_check(&title));
    return pms_flame_page(flame, events, settings->title ?: pms_text_string(&title), sink);
}

/* Whether the two sides' numbers of samples would mislead. */
static bool rates_differ(const struct pms_flame_event *event)
{
    double before = pms_quotient(event->baseline.period, event->baseline.samples),
           after = pms_quotient(event->current.period, event->current.samples);
    return event->baseline.samples && PMS_MAX(before, after) > 1.1 * PMS_MIN(before, after);
}

/* Time has two events at most, and those of idle threads go under a frame of their own. */
static struct pms_error *write_folded(const struct settings *settings,
                                      const struct pms_flame *flame,
                                      const struct pms_indexes *events, struct pms_sink *sink)
{
    if (settings->input.options.weight == PMS_WEIGH_PERIOD) {
        bool periods = settings->periods || rates_differ(&flame->events.items[events->items[0]]);
        if (periods && !settings->periods)
            cli_note(
                "the recordings have different periods, so these are event counts, not samples");
        return pms_flame_folded(flame, events->items[0],
                                periods ? PMS_FOLD_PERIODS : PMS_FOLD_SAMPLES, "", sink);
    }
    PMS_FOR_EACH (event, events) {
        bool idle = pms_equal(flame->events.items[*event].name, PMS_IDLE_EVENT);
        PMS_TRY(pms_flame_folded(flame, *event, PMS_FOLD_MICROSECONDS,
                                 idle ? "[idle threads];" : "", sink));
    }
    return NULL;
}

static struct pms_error *write_flame(const struct settings *settings, const struct pms_flame *flame)
{
    PMS_SCOPED(pms_vector_release) struct pms_indexes events = {0};
    PMS_TRY(choose_events(settings, flame, &events));
    bool to_default = !settings->output && !settings->folded && isatty(STDOUT_FILENO);
    PMS_SCOPED(pms_sink_release) struct pms_sink sink = {0};
    PMS_TRY(
        cli_view_output(&sink, to_default ? DEFAULT_PAGE : settings->output, settings->input.path));
    if (settings->baseline)
        cli_view_shows(&sink, settings->baseline);
    PMS_TRY(settings->folded ? write_folded(settings, flame, &events, &sink)
                             : write_page(settings, flame, &events, &sink));
    PMS_TRY(pms_sink_close(&sink));
    if (to_default)
        cli_note("wrote " DEFAULT_PAGE);
    if (settings->folded && events.count > 1 && settings->input.options.weight == PMS_WEIGH_PERIOD)
        cli_note("these are the stacks of %s, one of %zu events; -e chooses another",
                 flame->events.items[events.items[0]].name, events.count);
    return NULL;
}

/* Returns the exit status. A damaged recording still gives a graph of what could be read. */
static int read_recording(struct cli_input *input, bool baseline, struct pms_flame *flame,
                          bool *readable)
{
    struct pms_stream *stream = NULL;
    struct pms_error *error = cli_input_open(input, true, &stream);
    error = error ?: pms_flame_read(flame, stream, baseline);
    *readable = !error;
    if (!error) {
        const char *no_chains = pms_missing_chains_note(pms_stream_header(stream));
        if (no_chains)
            cli_note("%s%s%s", baseline ? input->path : "", baseline ? ": " : "", no_chains);
        cli_weight_hint(input, stream);
    }
    return cli_input_finish(input, stream, error);
}

int flamegraph_main(int argc, char **argv)
{
    struct settings settings = {.input.options = {.any_order = true, .brief_threads = true},
                                .inlines = true};
    char **files;
    int status = cli_parse(&syntax, argc, argv, &settings, &files);
    if (status != CLI_PROCEED)
        return status;
    if (files[0] && (files[1] || settings.input.path))
        return cli_misuse(&syntax, "give one recording, and the older of two after --diff");
    if (settings.threads && settings.baseline)
        return cli_misuse(&syntax, "two recordings have no threads in common; leave out --threads");
    settings.input.path = files[0] ?: settings.input.path;

    PMS_SCOPED(pms_flame_release)
    struct pms_flame flame = {settings.inlines, !settings.folded, settings.baseline != NULL,
                              settings.threads};
    bool readable;
    status = read_recording(&settings.input, false, &flame, &readable);
    if (readable && settings.baseline) {
        struct cli_input older = settings.input;
        older.path = settings.baseline;
        status = read_recording(&older, true, &flame, &readable) ?: status;
    }
    return readable ? cli_fail(write_flame(&settings, &flame)) ?: status : status;
}
