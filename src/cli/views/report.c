#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/views/browse.h"
#include "cli/views/code_options.h"
#include "cli/views/input.h"
#include "cli/views/layout.h"
#include "cli/views/page.h"
#include "cli/views/report_keys.h"
#include "cli/views/view.h"
#include "cli/views/weight.h"
#include "views/inventory/record_counts.h"
#include "views/inventory/thread_counts.h"
#include "views/profile/provenance.h"
#include "views/script/dump.h"
#include "views/wall/summary.h"

enum { MOST_WAKERS_SHOWN = 10 };

struct settings {
    struct cli_input input;
    struct cli_output output;
    struct cli_page page;
    struct pms_profile_options profile;
    struct pms_annotation_options annotation;
    struct cli_layout layout;
    enum cli_header header;
    struct report_keys keys;
    bool record_counts, thread_counts, topology, dump;
    bool asked_for_graphs, limited;
};

static CLI_SETTER(set_graph)
{
    struct settings *settings = field;
    settings->asked_for_graphs = true;
    return pms_graph_style_parse(value, &settings->profile.graph);
}

/* As in perf, the limit also becomes the graphs' threshold. */
static CLI_SETTER(set_percent_limit)
{
    struct settings *settings = field;
    PMS_TRY(cli_set_percent(option, &settings->profile.percent_limit, value));
    settings->profile.graph.threshold = settings->profile.percent_limit;
    settings->limited = true;
    return NULL;
}

static CLI_SETTER(set_percentage)
{
    *(bool *)field = pms_equal_any_case(value, "relative");
    if (!*(bool *)field && !pms_equal_any_case(value, "absolute"))
        return pms_error_new(PMS_ERROR_INVALID, "'%s' is not relative or absolute", value);
    return NULL;
}

#define FIELD(member) offsetof(struct settings, member)

static const struct cli_option options[] = {
    {'s', "sort", "KEY,...", cli_set_string, FIELD(keys.choice.list),
     "what makes a row (default: " PMS_DEFAULT_SORT "; a leading + adds to it): comm, pid, tid, "
     "cpu, dso, sym, symoff, srcline, srcfile, weight, ins_lat, retire_lat, issue_lat, xlat_lat, "
     "those five with "
     "local_ before them, mem, op, snoop, tlb, locked, blocked, symbol_daddr, dso_daddr, "
     "dcacheline, phys_daddr, data_page_size, code_page_size, time, state, waker, parallelism, "
     "trace, trace_fields, or a "
     "tracepoint's field"},
    {0, "children", NULL, cli_set_true, FIELD(profile.children),
     "a row also counts what it called (the default with call chains)"},
    {0, "no-children", NULL, cli_set_false, FIELD(profile.children), "a row counts only itself"},
    {'g', "call-graph", "WORD,...", set_graph, 0,
     "graph (the default), fractal, flat, folded or none; the least percentage (0.5), then the "
     "most branches; caller or callee first; function or srcline; percent, period or count"},
    {'G', "inverted", NULL, cli_set_constant, FIELD(profile.graph.order), "the same as -g caller",
     PMS_ORDER_CALLER},
    {0, "percent-limit", "PERCENT", set_percent_limit, 0, "leave out lighter rows and branches"},
    {0, "percentage", "MODE", set_percentage, FIELD(profile.relative),
     "absolute (the default), or relative to what the filters keep"},
    {0, "mem-mode", NULL, cli_set_true, FIELD(profile.by_latency),
     "weigh samples by latency, and sort by the memory keys"},
    {'U', "hide-unresolved", NULL, cli_set_true, FIELD(profile.hide_unresolved),
     "leave out samples without a symbol"},
    {'T', "threads", NULL, cli_set_true, FIELD(thread_counts),
     "add the threads' counts that 'record -s' keeps"},
    {0, "stats", NULL, cli_set_true, FIELD(record_counts), "only count the file's records by type"},
    {'D', "dump-raw-trace", NULL, cli_set_true, FIELD(dump), "only print the bytes of the records"},
    {'I', "show-info", NULL, cli_set_true, FIELD(topology),
     "first show the header, with the sockets, cores and nodes"},
    {0, "demangle-kernel", NULL, cli_accept},
    {'m', "modules", NULL, cli_accept},
    {0, "tui", NULL, cli_accept},
    {0, "source", NULL, cli_set_false, FIELD(page.options.no_source)},
    {0, "no-group", NULL, cli_accept},
    {0, "skip-empty", NULL, cli_accept},
    {0},
};

static const struct cli_syntax syntax = {
    .name = "report",
    .usage = "[-i FILE] [OPTIONS] [PART_OF_SYMBOL]",
    .description = "Sums the samples of a recording by command, object, function or other keys, "
                   "and shows the call graphs where it has call chains.",
    .groups = (const struct cli_option_group[]){{cli_input_options, FIELD(input)},
                                                {options, 0},
                                                {report_keys_options, FIELD(keys)},
                                                {cli_layout_options, FIELD(layout)},
                                                {cli_inline_options, FIELD(profile.frames.inlines)},
                                                {cli_weight_options, FIELD(input)},
                                                {cli_depth_options, FIELD(input)},
                                                {cli_source_options, FIELD(profile.frames)},
                                                {cli_code_options, FIELD(annotation)},
                                                {cli_filter_options, FIELD(input)},
                                                {cli_header_options, FIELD(header)},
                                                {cli_output_options, FIELD(output)},
                                                {cli_page_options, FIELD(page)},
                                                {0}},
    .takes_operands = true,
    .perf_only = "-p --parent -w --column-widths -x --exclude-other "
                 "--addr2line --asm-raw --branch-history --disable-order --group --group-sort-idx "
                 "--gtk --ignore-callees --ignore-vmlinux --itrace --mmaps --objdump "
                 "--percent-type --pretty --samples --show-cpu-utilization "
                 "--show-on-off-events --show-ref-call-graph --socket-filter "
                 "--stdio-color --stitch-lbr --switch-off --switch-on --tasks --total-cycles",
};

/* perf lets -g go without a value where another option, or nothing, follows. */
static void complete_bare_graph_option(char **argv)
{
    for (; *argv; argv++)
        if ((pms_equal(*argv, "-g") || pms_equal(*argv, "--call-graph")) &&
            (!argv[1] || argv[1][0] == '-'))
            *argv = (char *)"--call-graph=graph";
}

static void explain_gaps(const struct settings *settings, const struct pms_profile *profile)
{
    const struct pms_perfdata_header *header = pms_stream_header(profile->values.stream);
    for (size_t i = 0; i < profile->options.sort.count; i++) {
        const struct pms_sort_key *key = &profile->options.sort.items[i];
        const char *option = pms_key_missing(key, header);
        if (option)
            cli_note("the samples have no %s; record it with %s", key->name, option);
    }
    const char *no_chains = pms_missing_chains_note(header);
    if (settings->asked_for_graphs && settings->profile.graph.shape != PMS_GRAPH_NONE &&
        settings->profile.graphs && no_chains)
        cli_note("%s", no_chains);
    if (!profile->rows.count)
        cli_note("no samples to show");
    const char *wanted = profile->options.symbol_filter;
    if (wanted && profile->rows.count && !profile->order.count)
        cli_note("no symbol contains '%s'%s", wanted,
                 access(wanted, F_OK) == 0 ? "; a recording is named with -i" : "");
}

static struct pms_error *read_profile(const struct settings *settings, struct pms_stream *stream,
                                      struct pms_profile **profile, struct pms_wall_summary **wall,
                                      struct pms_hits *hits)
{
    PMS_TRY(report_check_branches(&settings->profile, stream));
    PMS_TRY(pms_profile_new(stream, &settings->profile, profile));
    if (settings->input.options.weight == PMS_WEIGH_WALL)
        PMS_TRY(pms_wall_summary_new(stream, wall));
    for (const struct pms_sample *sample;;) {
        PMS_TRY(pms_stream_next(stream, &sample));
        if (!sample)
            break;
        if (*wall)
            PMS_TRY(pms_wall_summary_add(*wall, sample));
        if (hits)
            PMS_TRY(pms_hits_add(hits, sample));
        PMS_TRY(pms_profile_add(*profile, sample));
    }
    if (*wall)
        pms_wall_summary_finish(*wall);
    cli_weight_hint(&settings->input, stream);
    PMS_TRY(pms_profile_finish(*profile));
    if (!settings->layout.style.quiet)
        explain_gaps(settings, *profile);
    return NULL;
}

static struct pms_error *report(const struct settings *settings, struct pms_stream *stream)
{
    PMS_SCOPED(pms_sink_release) struct pms_sink sink = {0};
    PMS_TRY(cli_view_output(&sink, settings->output.path, settings->input.path));
    if (settings->dump)
        return pms_records_dump(stream, &sink) ?: pms_sink_close(&sink);
    if (settings->record_counts)
        return pms_record_counts_print(stream, settings->output.format, &sink)
                   ?: pms_sink_close(&sink);
    PMS_SCOPED(pms_thread_counts_release) struct pms_thread_counts threads = {0};
    if (settings->thread_counts)
        pms_thread_counts_watch(&threads, stream);
    PMS_OWNED(pms_profile_free) struct pms_profile *profile = NULL;
    PMS_OWNED(pms_wall_summary_free) struct pms_wall_summary *wall = NULL;
    PMS_OWNED(pms_hits_free) struct pms_hits *hits = NULL;
    if (settings->profile.browsed)
        PMS_TRY(pms_hits_new(stream, &hits));
    if (settings->header != CLI_HEADER_ONLY)
        PMS_TRY(read_profile(settings, stream, &profile, &wall, hits));
    if (hits && profile->order.count) {
        PMS_TRY(cli_browse(profile, hits, settings->input.path, &settings->layout,
                           &settings->annotation));
        pms_profile_free(PMS_TAKE(profile));
    }

    if (settings->output.format == PMS_FORMAT_JSON) {
        struct pms_json json = pms_json_begin_document(&sink.text);
        if (settings->header)
            pms_provenance_json(pms_stream_header(stream), &json);
        if (profile) {
            const struct pms_stream_tables *tables = pms_stream_tables(stream);
            pms_json_unsigned(&json, "lost_samples", tables->lost_samples);
            pms_json_unsigned(&json, "trace_truncations", tables->trace_truncations);
            pms_json_unsigned(&json, "trace_collisions", tables->trace_collisions);
            PMS_TRY(pms_profile_json(profile, &json, &sink));
        }
        if (wall)
            pms_wall_summary_json(wall, &json);
        pms_json_end_document(&json);
    } else {
        if (settings->header)
            pms_provenance_text(pms_stream_header(stream), &sink.text);
        if (settings->topology)
            pms_provenance_topology_text(pms_stream_header(stream), &sink.text);
        if (wall && settings->output.format == PMS_FORMAT_TEXT && !settings->input.quiet &&
            !settings->layout.style.separator)
            PMS_TRY(pms_wall_print_states(wall, &sink)
                        ?: pms_wall_print_wakers(wall, MOST_WAKERS_SHOWN, &sink));
        if (profile)
            PMS_TRY(settings->output.format == PMS_FORMAT_CSV
                        ? pms_profile_csv(profile, &sink)
                        : pms_profile_text(profile, &settings->layout.style, &sink));
        if (settings->thread_counts)
            PMS_TRY(pms_thread_counts_print(&threads, &sink));
    }
    return pms_sink_close(&sink);
}

/* The keys depend on the recording. Without one, mistakes in the options are still found. */
static int settle(struct settings *settings, struct pms_stream *stream)
{
    struct pms_profile_options *profile = &settings->profile;
    PMS_OWNED(pms_error_free)
    struct pms_error *bad_key =
        report_keys_apply(&settings->keys, settings->output.format, stream, profile);
    if (bad_key)
        return cli_misuse(&syntax, "--sort: %s", pms_error_message(bad_key));
    settings->layout.style.columns.samples |= profile->sort.names_samples;
    settings->layout.style.columns.periods |= profile->sort.names_period;
    enum pms_format format = settings->output.format;
    if (format == PMS_FORMAT_CSV && settings->asked_for_graphs &&
        profile->graph.shape != PMS_GRAPH_NONE)
        return cli_misuse(&syntax, "CSV cannot hold call graphs; use --format json, or "
                                   "'pmuscope flamegraph --folded'");
    profile->graphs = format == PMS_FORMAT_TEXT || settings->asked_for_graphs;
    profile->children &= !profile->by_latency;
    bool chose_detail =
        settings->limited || (settings->asked_for_graphs && profile->graph.shape != PMS_GRAPH_NONE);
    PMS_OWNED(pms_error_free)
    struct pms_error *bad_layout = cli_layout_apply(
        &settings->layout, format, settings->keys.choice.list, chose_detail, profile);
    if (bad_layout)
        return cli_misuse(&syntax, "%s", pms_error_message(bad_layout));
    settings->input.quiet |= settings->layout.style.quiet;
    if ((settings->thread_counts || settings->dump || settings->topology) &&
        format != PMS_FORMAT_TEXT)
        return cli_misuse(&syntax, "-D, -I and -T print text, and go without --format");
    profile->browsed = !settings->header && !settings->thread_counts && !settings->record_counts &&
                       cli_browses(&settings->output, &settings->layout, &profile->graph);
    return CLI_PROCEED;
}

/* The page has its own rows, so it cannot heed what chooses or counts those of the text. */
static const char *find_text_option(const struct settings *settings)
{
    const struct {
        bool given;
        const char *name;
    } flags[] = {
        {settings->keys.by_branch, "-b"},
        {settings->keys.choice.list, "--sort"},
        {settings->layout.fields, "--fields"},
        {settings->keys.symbol_filter, "--symbol-filter"},
        {settings->profile.by_latency, "--mem-mode"},
        {settings->profile.hide_unresolved, "--hide-unresolved"},
        {settings->limited, "--percent-limit"},
        {settings->thread_counts, "--threads"},
        {settings->record_counts, "--stats"},
        {settings->header, "--header"},
        {settings->dump, "-D"},
        {settings->topology, "-I"},
    };
    for (size_t i = 0; i < PMS_LENGTH(flags); i++)
        if (flags[i].given)
            return flags[i].name;
    return NULL;
}

int report_main(int argc, char **argv)
{
    struct settings settings = {
        .profile = {.children = true,
                    .graph.threshold = PMS_DEFAULT_GRAPH_THRESHOLD,
                    .frames.inlines = true},
    };
    complete_bare_graph_option(argv);
    char **operands;
    int status = cli_parse(&syntax, argc, argv, &settings, &operands);
    if (status != CLI_PROCEED)
        return status;
    if (cli_code_misuse(&settings.annotation))
        return cli_misuse(&syntax, "%s", cli_code_misuse(&settings.annotation));
    settings.annotation.no_source = settings.page.options.no_source;
    if (!settings.page.path && (settings.page.options.title || settings.page.options.most_bytes))
        return cli_misuse(&syntax, "--title and --html-size need --html");
    if (settings.page.path && find_text_option(&settings))
        return cli_misuse(&syntax, "the page has its own views, and goes without %s",
                          find_text_option(&settings));
    if (settings.page.path) {
        settings.page.options.annotation = &settings.annotation;
        settings.page.options.no_inlines = !settings.profile.frames.inlines;
        settings.input.quiet = settings.layout.style.quiet;
        return cli_page_main(&syntax, &settings.page, &settings.input, &settings.output, operands);
    }
    if (operands[0] && (operands[1] || settings.keys.symbol_filter))
        return cli_misuse(&syntax, "give one text to look for in the symbols");
    settings.keys.symbol_filter = operands[0] ?: settings.keys.symbol_filter;
    settings.input.options.switches |= settings.thread_counts || settings.dump;
    settings.header = settings.header ?: settings.topology ? CLI_WITH_HEADER : CLI_NO_HEADER;
    settings.input.options.no_symbols = settings.record_counts;
    settings.input.options.any_order = !settings.dump;
    settings.input.options.brief_threads = !settings.dump && !settings.record_counts;
    if (settings.profile.by_latency)
        settings.input.options.spe = PMS_SPE_ONLY_OPERATIONS;
    settings.input.quiet = settings.record_counts;
    cli_weight_follow_keys(&settings.input, settings.keys.choice.list);

    PMS_SCOPED(pms_arena_release) struct pms_arena key_names = {0};
    settings.keys.arena = &key_names;
    struct pms_stream *stream = NULL;
    struct pms_error *error = cli_input_open(&settings.input, true, &stream);
    status = settle(&settings, stream);
    if (status != CLI_PROCEED) {
        pms_error_free(error);
        pms_stream_free(stream);
        return status;
    }
    return cli_input_finish(&settings.input, stream, error ?: report(&settings, stream));
}
