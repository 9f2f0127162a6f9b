#include <inttypes.h>
#include <malloc.h>

#include "base/prefetch.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/views/code_options.h"
#include "cli/views/input.h"
#include "cli/views/view.h"
#include "views/annotate/print.h"

/* Text without a limit shows only the hottest few, down to this fraction of the very hottest. */
enum { USUAL_FUNCTIONS = 10 };
#define LEAST_USUAL_WEIGHT 0.02

struct settings {
    struct cli_input input;
    struct cli_output output;
    struct pms_annotation_options annotation;
    struct pms_listing_style style;
    const char *symbol;
    double percent_limit; /* negative unless given */
    bool skip_missing, whole_lines;
};

static CLI_SETTER(set_percent_type)
{
    static const char *const types[] = {"local-period", "global-period", "local-hits",
                                        "global-hits"};
    struct pms_listing_style *style = field;
    for (size_t i = 0; i < PMS_LENGTH(types); i++) {
        if (pms_equal_any_case(value, types[i])) {
            style->global = i & 1;
            style->by_samples = i & 2;
            return NULL;
        }
    }
    return pms_error_new(PMS_ERROR_INVALID, "'%s' is not %s, %s, %s or %s", value, types[0],
                         types[1], types[2], types[3]);
}

#define FIELD(member) offsetof(struct settings, member)

static const struct cli_option options[] = {
    {'s', "symbol", "SYMBOL", cli_set_string, FIELD(symbol), "the function to show"},
    {0, "percent-limit", "PERCENT", cli_set_percent, FIELD(percent_limit),
     "leave out lighter functions; 0 shows them all"},
    {0, "no-fold", NULL, cli_set_true, FIELD(annotation.unfolded), "show cold instructions too"},
    {0, "source", NULL, cli_set_false, FIELD(annotation.no_source), NULL},
    {0, "no-source", NULL, cli_set_true, FIELD(annotation.no_source), "show only instructions"},
    {0, "asm-raw", NULL, cli_set_true, FIELD(style.bytes), "add a column of instructions' bytes"},
    {0, "no-asm-raw", NULL, cli_set_false, FIELD(style.bytes), NULL},
    {'n', "show-nr-samples", NULL, cli_set_true, FIELD(style.samples), "add a column of samples"},
    {0, "show-total-period", NULL, cli_set_true, FIELD(style.periods),
     "add a column of event counts"},
    {0, "percent-type", "TYPE", set_percent_type, FIELD(style),
     "local-period (the default) or local-hits for shares of the function, by event count or by "
     "samples; global-period or global-hits for shares of the recording"},
    {'P', "full-paths", NULL, cli_set_true, FIELD(style.full_paths),
     "show files with their folders"},
    {0, "skip-missing", NULL, cli_set_true, FIELD(skip_missing),
     "leave out functions whose code cannot be read"},
    {0, "wide", NULL, cli_set_true, FIELD(whole_lines), "never shorten lines to fit the terminal"},
    {'q', "quiet", NULL, cli_set_true, FIELD(input.quiet), "print no notes"},
    {'l', "print-line", NULL, cli_accept, 0, "list the hottest lines, as always"},
    {0, "group", NULL, cli_accept, 0, "show the events side by side, as always"},
    {0, "skip-empty", NULL, cli_accept, 0, "leave out events without samples, as always"},
    {0, "stdio2", NULL, cli_accept, 0, NULL},
    {0},
};

static const struct cli_syntax syntax = {
    .name = "annotate",
    .usage = "[-i FILE] [OPTIONS] [SYMBOL]",
    .description = "Shows the source and instructions of a function, or of the hottest ones, with "
                   "the share of the samples that fell on each.",
    .groups = (const struct cli_option_group[]){{cli_input_options, FIELD(input)},
                                                {options, 0},
                                                {cli_code_options, FIELD(annotation)},
                                                {cli_filter_options, FIELD(input)},
                                                {cli_output_options, FIELD(output)},
                                                {0}},
    .perf_only = "-D --dump-raw-trace -m --modules -v --verbose --addr2line --data-type "
                 "--demangle-kernel --gtk --ignore-vmlinux --insn-stat --itrace --objdump "
                 "--stdio-color --tui --type-stat",
    .takes_operands = true,
};

static struct pms_error *read_hits(struct pms_stream *stream, struct pms_hits **hits)
{
    PMS_TRY(pms_hits_new(stream, hits));
    for (const struct pms_sample *sample;;) {
        PMS_TRY(pms_stream_next(stream, &sample));
        if (!sample)
            return NULL;
        PMS_TRY(pms_hits_add(*hits, sample));
    }
}

struct job {
    const struct settings *settings;
    struct pms_stream *stream;
    struct pms_hits *hits;
    struct pms_hit_functions functions;
    struct pms_annotation_options options;
    bool chooses; /* the user has left it open which functions are worth showing */
    struct pms_annotation_printer printer;
    struct pms_intern notes;
    uint64_t hidden_samples;
};

static void release_job(struct job *job)
{
    pms_intern_release(&job->notes);
    pms_annotation_printer_release(&job->printer);
    pms_vector_release(&job->functions);
    pms_hits_free(job->hits);
}

static struct pms_error *find_functions(struct job *job)
{
    const char *name = job->settings->symbol;
    PMS_TRY(pms_hits_functions(job->hits, &job->functions));
    if (!name)
        return NULL;
    struct pms_error *error = pms_keep_named_functions(job->stream, job->hits, name,
                                                       &job->functions, &job->options.focus);
    if (!error || !pms_ends_with(name, ".data"))
        return error;
    pms_error_free(error);
    return pms_error_new(PMS_ERROR_NOT_FOUND,
                         "no function '%s' has samples; a recording is named with -i", name);
}

/* A function that was named is always shown, but it may have been inlined in hundreds of others. */
static bool may_pass_over(const struct job *job, const struct pms_hit_function *function)
{
    const char *name = pms_stream_tables(job->stream)->functions.items[function->function].name;
    return job->chooses &&
           !(job->settings->symbol && pms_function_answers_to(name, job->options.focus));
}

static bool is_heavy_enough(const struct job *job, const struct pms_hit_function *function)
{
    const struct pms_hit_function *hottest = job->functions.items;
    if (!may_pass_over(job, function))
        return 100 * function->share >= job->settings->percent_limit;
    return job->printer.printed < USUAL_FUNCTIONS &&
           function->share >= LEAST_USUAL_WEIGHT * hottest->share &&
           (function->samples > 1 || hottest->samples == 1);
}

/* A list of bare addresses is shown only if it was asked for, or is the hottest of all. */
static struct pms_error *print_function(struct job *job, const struct pms_hit_function *function)
{
    PMS_OWNED(pms_annotation_free) struct pms_annotation *annotation = NULL;
    PMS_TRY(
        pms_annotation_new(job->stream, job->hits, function->function, &job->options, &annotation));
    if (job->settings->skip_missing && !annotation->has_code)
        return NULL;
    PMS_FOR_EACH (note, &annotation->notes)
        PMS_TRY(pms_intern_add(&job->notes, *note, strlen(*note), &(size_t){0}));
    if (may_pass_over(job, function) && function > job->functions.items &&
        !pms_annotation_says_something(annotation))
        return NULL;
    return pms_annotation_print(&job->printer, annotation);
}

static struct pms_error *print_functions(struct job *job)
{
    PMS_TRY(pms_annotation_printer_begin(&job->printer));
    PMS_FOR_EACH (function, &job->functions) {
        size_t before = job->printer.printed;
        if (is_heavy_enough(job, function))
            PMS_TRY(print_function(job, function));
        job->hidden_samples += job->printer.printed == before ? function->samples : 0;
    }
    pms_annotation_printer_end(&job->printer);
    return NULL;
}

static void say_what_is_left_out(const struct job *job)
{
    uint64_t all = 0, named = 0;
    size_t hidden = job->functions.count - job->printer.printed;
    for (uint32_t i = 0; i < pms_stream_header(job->stream)->events.count; i++)
        all += pms_hits_total(job->hits, i).samples;
    PMS_FOR_EACH (function, &job->functions)
        named += function->samples;
    if (!all)
        cli_note("no samples to show");
    if (hidden && job->chooses)
        cli_note("%zu more function%s, with %" PRIu64 " of the %" PRIu64
                 " samples; name one, or show all with --percent-limit 0",
                 hidden, hidden == 1 ? " is left out" : "s are left out", job->hidden_samples, all);
    if (named < all && !job->settings->symbol)
        cli_note("%" PRIu64 " of the %" PRIu64 " samples lie in no known function", all - named,
                 all);
}

static struct pms_error *annotate(const struct settings *settings, struct pms_stream *stream)
{
    PMS_SCOPED(pms_sink_release) struct pms_sink sink = {0};
    PMS_TRY(cli_view_output(&sink, settings->output.path, settings->input.path));
    PMS_SCOPED(release_job)
    struct job job = {settings, stream, .options = settings->annotation,
                      .printer = {stream, &sink, settings->output.format, settings->style,
                                  settings->whole_lines}};
    PMS_TRY(read_hits(stream, &job.hits));
    pms_hits_rank_in_recording(job.hits);
    PMS_TRY(find_functions(&job));
    job.chooses = settings->percent_limit < 0 && settings->output.format == PMS_FORMAT_TEXT;
    PMS_TRY(print_functions(&job));
    PMS_TRY(pms_sink_close(&sink));
    if (settings->input.quiet)
        return NULL;
    PMS_FOR_EACH (note, &job.notes.entries)
        cli_note("%s", note->bytes);
    say_what_is_left_out(&job);
    return NULL;
}

/* Symbols, lines and source fill megabytes at once, and small pages make that a tenth slower. */
static void put_heap_in_huge_pages(void)
{
    enum { ROOM = 32 << 20, LARGEST_BLOCK = 4 << 20 };
    mallopt(M_TOP_PAD, ROOM);
    mallopt(M_MMAP_THRESHOLD, LARGEST_BLOCK);
    const char *end = sbrk(0);
    void *volatile growth = malloc(LARGEST_BLOCK / 2);
    free(growth);
    pms_advise_pages(end, (uintptr_t)sbrk(0) - (uintptr_t)end, MADV_HUGEPAGE);
}

int annotate_main(int argc, char **argv)
{
    struct settings settings = {.input.options = {.any_order = true, .brief_threads = true},
                                .percent_limit = -1};
    char **operands;
    int status = cli_parse(&syntax, argc, argv, &settings, &operands);
    if (status != CLI_PROCEED)
        return status;
    if (operands[0] && (operands[1] || settings.symbol))
        return cli_misuse(&syntax, "name one function; -i names the recording");
    if (cli_code_misuse(&settings.annotation))
        return cli_misuse(&syntax, "%s", cli_code_misuse(&settings.annotation));
    settings.annotation.bare_when_cold = settings.output.format == PMS_FORMAT_TEXT;
    settings.symbol = settings.symbol ?: operands[0];
    put_heap_in_huge_pages();
    struct pms_stream *stream = NULL;
    struct pms_error *error = cli_input_open(&settings.input, true, &stream);
    return cli_input_finish(&settings.input, stream, error ?: annotate(&settings, stream));
}
