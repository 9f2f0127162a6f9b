#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/views/input.h"
#include "cli/views/view.h"
#include "views/diff/print.h"

struct settings {
    struct cli_input input;
    struct pms_strings paths[PMS_SIDES];
    struct pms_diff_options diff;
    struct pms_diff_style style;
    const char *output;
    bool all;
};

static CLI_SETTER(set_keys)
{
    return pms_diff_parse_keys(value, field);
}

/* Each row has its ratio anyway. */
static CLI_SETTER(set_method)
{
    *(bool *)field = pms_equal(value, "delta") || pms_equal(value, "delta-abs");
    if (!*(bool *)field && !pms_equal(value, "absolute") && !pms_equal(value, "ratio"))
        return pms_error_new(PMS_ERROR_INVALID, "'%s' is not absolute, ratio, delta or delta-abs",
                             value);
    return NULL;
}

#define FIELD(member) offsetof(struct settings, member)

static const struct cli_option options[] = {
    {'s', "sort", "KEY,...", set_keys, FIELD(diff),
     "what makes a row (default: dso,sym): comm, dso, sym, srcfile, srcline, state"},
    {'e', "event", "NAME", cli_set_string, FIELD(diff.event), "only this event"},
    {0, "wall", NULL, cli_set_true, FIELD(diff.wall),
     "compare wall time, with the waits that 'record --off-cpu' keeps"},
    {'c', "compute", "METHOD", set_method, FIELD(diff.by_share),
     "absolute (the default) compares costs; delta compares shares of each recording, as perf "
     "does"},
    {0, "old", "FILE", cli_add_string, FIELD(paths[PMS_OLD]),
     "a recording of the old side; with several, costs are their means"},
    {0, "new", "FILE", cli_add_string, FIELD(paths[PMS_NEW]), "the same for the new side"},
    {'C', "comms", "NAMES", cli_extend_list, FIELD(diff.only[PMS_NAMES_COMMAND]),
     "only these commands, by the names of either side"},
    {'d', "dsos", "NAMES", cli_extend_list, FIELD(diff.only[PMS_NAMES_OBJECT]),
     "only these binaries"},
    {'S', "symbols", "NAMES", cli_extend_list, FIELD(diff.only[PMS_NAMES_FUNCTION]),
     "only these functions"},
    {0, "cpu", "CPUS", cli_extend_list, FIELD(input.options.filter.cpus),
     "only these CPUs, as in 0-3,8"},
    {0, "time", "SPAN", cli_extend_list, FIELD(input.options.filter.times),
     "only this share of each recording, such as 10%-90%", ' '},
    {0, "limit", "N", cli_set_positive, FIELD(style.most_rows),
     "show so many rows as text or Markdown (default: 20)"},
    {0, "all", NULL, cli_set_true, FIELD(all), "show every row"},
    {'t', "field-separator", "SEP", cli_set_separator, FIELD(style.separator),
     "print every row, with SEP between the columns"},
    {'q', "quiet", NULL, cli_set_true, FIELD(style.quiet),
     "print every row, but no titles and no notes"},
    {'o', "output", "FILE", cli_set_string, FIELD(output), "write to FILE"},
    {0, "format", "FORMAT", cli_set_report_format, FIELD(style.format),
     "text (the default), markdown, csv or json"},
    {0, "markdown", NULL, cli_set_constant, FIELD(style.format), NULL, PMS_FORMAT_MARKDOWN},
    {'p', "period", NULL, cli_accept},
    {'m', "modules", NULL, cli_accept},
    {0, "stdio", NULL, cli_accept},
    {0},
};

static const struct cli_syntax syntax = {
    .name = "diff",
    .usage = "[OPTIONS] [[OLD] NEW]",
    .description =
        "Ranks the functions of two recordings by how much their cost changed, and marks "
        "the changes that are within sampling noise. OLD and NEW default to perf.data.old and "
        "perf.data.",
    .groups =
        (const struct cli_option_group[]){{options, 0}, {cli_symbol_options, FIELD(input)}, {0}},
    .perf_only = "-b --baseline-only -D --dump-raw-trace -F --formula -v --verbose --cycles-hist "
                 "--order --percentage --pid --stream --tid",
    .takes_operands = true,
};

static void release_settings(struct settings *settings)
{
    pms_vector_release(&settings->paths[PMS_OLD]);
    pms_vector_release(&settings->paths[PMS_NEW]);
}

/* Returns the exit status. A damaged recording is still compared, as far as it could be read. */
static int read_recording(const struct settings *settings, const char *path, enum pms_side side,
                          struct pms_diff *diff, bool *readable)
{
    struct cli_input input = settings->input;
    input.path = path;
    input.quiet |= diff->costs.recordings[side] > 0; /* the notes would repeat */
    struct pms_stream *stream = NULL;
    struct pms_error *error = cli_input_open(&input, true, &stream);
    if (!error && settings->diff.wall && !pms_stream_has_waits(stream))
        error =
            pms_error_new(PMS_ERROR_NOT_FOUND, "%s has no waits; record them with --off-cpu", path);
    error = error ?: pms_diff_read(diff, stream, side);
    *readable = !error;
    return cli_input_finish(&input, stream, error);
}

static struct pms_error *print(const struct settings *settings, struct pms_diff *diff)
{
    PMS_TRY(pms_diff_finish(diff));
    PMS_SCOPED(pms_sink_release) struct pms_sink sink = {0};
    PMS_TRY(cli_view_output(&sink, settings->output, settings->paths[PMS_NEW].items[0]));
    for (enum pms_side side = PMS_OLD; side < PMS_SIDES; side++)
        PMS_FOR_EACH (path, &settings->paths[side])
            cli_view_shows(&sink, *path);
    PMS_TRY(pms_diff_print(diff, &settings->style, &sink));
    PMS_FOR_EACH (event, &diff->costs.events)
        if (!settings->style.quiet && !settings->diff.event && !event->is_incidental &&
            !event->recordings[PMS_OLD] != !event->recordings[PMS_NEW])
            cli_note("%s is only in the %s recording, and is not compared", event->name,
                     event->recordings[PMS_OLD] ? "old" : "new");
    return pms_sink_close(&sink);
}

static struct pms_error *complete(struct settings *settings, char **files)
{
    if (!settings->paths[PMS_OLD].count) {
        bool both = files[0] && files[1];
        PMS_TRY(pms_vector_push(&settings->paths[PMS_OLD], both ? files[0] : "perf.data.old"));
        PMS_TRY(pms_vector_push(&settings->paths[PMS_NEW], files[both] ?: "perf.data"));
    }
    struct pms_diff_style *style = &settings->style;
    if (settings->all || !style->most_rows)
        style->most_rows =
            settings->all || style->quiet || style->separator ? 0 : PMS_USUAL_DIFF_ROWS;
    settings->input.quiet = style->quiet;
    for (size_t i = 0; i < settings->diff.key_count; i++)
        settings->diff.wall |= settings->diff.keys[i] == PMS_DIFF_STATE;
    settings->input.options.waits = settings->diff.wall;
    settings->input.options.any_order = !settings->diff.wall;
    settings->input.options.brief_threads = true;
    return settings->diff.key_count
               ? NULL
               : pms_diff_parse_keys(settings->diff.wall ? "state,dso,sym" : "dso,sym",
                                     &settings->diff);
}

int diff_main(int argc, char **argv)
{
    PMS_SCOPED(release_settings) struct settings settings = {0};
    char **files;
    int status = cli_parse(&syntax, argc, argv, &settings, &files);
    if (status != CLI_PROCEED)
        return status;
    bool listed = settings.paths[PMS_OLD].count;
    if (listed != (settings.paths[PMS_NEW].count > 0) ||
        (files[0] && (listed || (files[1] && files[2]))))
        return cli_misuse(&syntax,
                          "give two recordings, the older first; or several with --old and --new");
    if (settings.style.separator && settings.style.format != PMS_FORMAT_TEXT)
        return cli_misuse(&syntax, "choose one of -t and --format");
    if (cli_fail(complete(&settings, files)))
        return CLI_EXIT_FAILURE;
    PMS_SCOPED(pms_diff_release) struct pms_diff diff = {settings.diff};
    status = 0;
    for (enum pms_side side = PMS_OLD; side < PMS_SIDES; side++) {
        PMS_FOR_EACH (path, &settings.paths[side]) {
            bool readable;
            status = read_recording(&settings, *path, side, &diff, &readable) ?: status;
            if (!readable)
                return status;
        }
    }
    return cli_fail(print(&settings, &diff)) ?: status;
}
