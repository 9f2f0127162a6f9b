/* Runs a recording: its events, its command, and what the user is told. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <sched.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/parse.h"
#include "cli/messages.h"
#include "cli/record/record.h"
#include "cli/signals.h"
#include "sampling/unwinder/thread.h"

/*
 * These leave most of what a program may be slowed by to its switches. A slower clock also makes
 * each switch cheaper, since its timer is less often the next that the CPU must be set for.
 */
enum { WALL_FREQUENCY = 1000, BUSY_WALL_FREQUENCY = 80 };

struct run {
    struct record_settings *settings;
    struct pms_context *context;
    struct pms_selection selection;
    struct pms_recorder *recorder;
    struct pms_runner runner;
    struct pms_strings command_line;
    struct pms_text dated_path;
    size_t notes_told;
};

static void release_run(struct run *run)
{
    if (run->settings->hooks)
        run->settings->hooks->release(run->settings);
    pms_recorder_free(run->recorder);
    cli_runner_release(&run->runner);
    pms_selection_release(&run->selection);
    pms_context_free(run->context);
    pms_vector_release(&run->command_line);
    pms_text_release(&run->dated_path);
    record_settings_release(run->settings);
}

static void tell_notes(struct run *run)
{
    while (run->notes_told < run->selection.notes.count)
        cli_note("%s", run->selection.notes.items[run->notes_told++]);
}

static struct pms_error *open_recorder(struct run *run)
{
    return record_open(run->settings, run->context, &run->selection, &run->recorder);
}

static bool is_named(const struct pms_target *target)
{
    return target->processes || target->threads || target->cpus || target->cgroups;
}

static void complete_target(struct pms_target *target, char **command)
{
    target->size = sizeof(*target);
    target->all_cpus |= !is_named(target) && !*command;
    target->no_inherit |= target->threads && !target->processes;
}

static struct pms_error *prepare_target(struct run *run, char **command)
{
    struct record_settings *settings = run->settings;
    struct pms_target *target = &settings->target;
    settings->recorder.target = target;
    settings->recorder.owns_thread = true; /* the command is forked before its priority changes */
    settings->recorder.delayed = settings->delay_ms;
    if (!*command)
        return NULL;
    struct pms_workload_options options = {
        command, .stdout_fd = pms_equal(settings->recorder.path, "-") ? STDERR_FILENO : 0};
    PMS_TRY(pms_runner_prepare(&run->runner, options));
    if (!is_named(target) && !target->all_cpus) {
        PMS_TRY(pms_command_check_countable(*command));
        target->child = run->runner.workload.pid;
        settings->recorder.child_name = basename(*command);
    }
    return NULL;
}

static struct pms_error *follow(struct run *run)
{
    uint64_t start = pms_now(), delay_ms = run->settings->delay_ms;
    for (bool deserted = false; !pms_runner_attend(&run->runner) && !deserted;) {
        uint64_t elapsed_ms = (pms_now() - start) / PMS_MILLISECOND;
        if (delay_ms && elapsed_ms >= delay_ms) {
            PMS_TRY(pms_recorder_enable(run->recorder));
            delay_ms = 0;
        }
        uint64_t wait_ms = delay_ms ? PMS_MIN(delay_ms - elapsed_ms, INT_MAX) : INT_MAX;
        PMS_TRY(pms_recorder_step(run->recorder, run->runner.signal_fd, (int)wait_ms, &deserted));
        /* The kernel also detaches from a program that gains privileges, which then runs on. */
        deserted &= !run->settings->target.child;
        uint64_t most = run->settings->most_bytes;
        if (most && pms_recorder_totals(run->recorder).bytes >= most) {
            cli_note("the file has reached the size of --max-size");
            pms_runner_dismiss(&run->runner);
            break;
        }
    }
    const struct pms_runner *runner = &run->runner;
    if (run->settings->target.child && runner->workload.ended && !runner->stop_signal &&
        !run->settings->quiet && pms_recorder_has_survivors(run->recorder))
        cli_note(
            "the command has ended, but left processes running, which are recorded no further\n"
            "keep a server in the foreground, or attach to it with -p");
    return pms_recorder_finish(run->recorder);
}

static double percent_lost(uint64_t lost, uint64_t kept)
{
    return 100.0 * (double)lost / (double)(lost + kept);
}

static void tell_trace_losses(struct pms_trace_totals trace)
{
    if (trace.truncations)
        cli_note("an SPE buffer of %zu KiB was full %" PRIu64 " time%s, which leaves gaps\n"
                 "raise its size with -m ,SIZE or the period with -c",
                 trace.buffer_size / 1024, trace.truncations, pms_plural(trace.truncations));
    if (trace.collisions)
        cli_note("SPE reported collisions %" PRIu64 " time%s: it dropped samples that were due "
                 "before the last was finished; raise the period with -c",
                 trace.collisions, pms_plural(trace.collisions));
}

static void tell_totals(const struct run *run)
{
    struct pms_recorder_totals totals = pms_recorder_totals(run->recorder);
    const char *path = run->settings->recorder.path;
    if (totals.lost)
        cli_note("lost %" PRIu64 " records (%.1f%%) because a buffer of %zu KiB was full\n"
                 "raise -m or sample less often",
                 totals.lost, percent_lost(totals.lost, totals.samples), totals.ring_size / 1024);
    if (totals.dropped)
        cli_note("the kernel or the hardware lost %" PRIu64
                 " samples (%.1f%%); a larger buffer would not help",
                 totals.dropped, percent_lost(totals.dropped, totals.samples));
    if (totals.throttled)
        cli_note("the kernel throttled sampling %" PRIu64
                 " times, which leaves gaps; sample less often",
                 totals.throttled);
    tell_trace_losses(totals.trace);
    if (run->settings->quiet)
        return;
    PMS_SCOPED(pms_text_release) struct pms_text what = {0};
    uint64_t samples = totals.samples - totals.wait_stacks;
    if (samples || !totals.trace.buffer_size)
        pms_text_printf(&what, "%" PRIu64 " sample%s", samples, pms_plural(samples));
    if (totals.waits)
        pms_text_printf(&what, " and %" PRIu64 " wait%s", totals.waits, pms_plural(totals.waits));
    if (totals.trace.buffer_size)
        pms_text_printf(&what, "%s%.3f MB of SPE data", totals.samples ? " and " : "",
                        (double)totals.trace.bytes / 1e6);
    cli_note("wrote %s (%.3f MB%s) to %s", pms_text_string(&what), (double)totals.bytes / 1e6,
             totals.trace.buffer_size ? " in all" : "",
             pms_equal(path, "-") ? "standard output" : path);
}

/* As /dev/stdout does: a link to be neither renamed nor shared with the command. */
static bool leads_to_standard_output(const char *path)
{
    struct stat link, file, output;
    return lstat(path, &link) == 0 && S_ISLNK(link.st_mode) && stat(path, &file) == 0 &&
           fstat(STDOUT_FILENO, &output) == 0 && file.st_dev == output.st_dev &&
           file.st_ino == output.st_ino;
}

/* perf's form, which ends with hundredths of a second. */
static struct pms_error *date_path(struct run *run)
{
    struct timespec now;
    char date[sizeof("YYYYmmddHHMMSS")] = "";
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(date, sizeof(date), "%Y%m%d%H%M%S", localtime_r(&now.tv_sec, &(struct tm){0}));
    pms_text_printf(&run->dated_path, "%s.%s%02d", run->settings->recorder.path, date,
                    (int)((uint64_t)now.tv_nsec / (10 * PMS_MILLISECOND)));
    run->settings->recorder.path = pms_text_string(&run->dated_path);
    return pms_text_check(&run->dated_path);
}

static struct pms_error *become_realtime(uint64_t priority)
{
    struct sched_param wanted = {(int)PMS_MIN(priority, INT_MAX)};
    if (priority && sched_setscheduler(0, SCHED_FIFO, &wanted) != 0)
        return pms_error_system(errno, "cannot take the real-time priority %" PRIu64, priority);
    return NULL;
}

static struct pms_error *record(struct run *run, char **command)
{
    struct record_settings *settings = run->settings;
    PMS_TRY(cli_context_open(&settings->context, &run->context));
    if (settings->dry_run) {
        PMS_TRY(open_recorder(run));
        tell_notes(run);
        return record_print_selection(&run->selection, settings->format, STDOUT_FILENO);
    }
    if (leads_to_standard_output(settings->recorder.path))
        settings->recorder.path = "-";
    if (settings->dated_name && !pms_equal(settings->recorder.path, "-"))
        PMS_TRY(date_path(run));
    if (settings->hooks)
        PMS_TRY(settings->hooks->prepare(settings, command));
    PMS_TRY(cli_runner_open(&run->runner, "sampling"));
    PMS_TRY(prepare_target(run, command));
    PMS_TRY(become_realtime(settings->realtime_priority));
    PMS_TRY(open_recorder(run));
    tell_notes(run);
    if (settings->verbose)
        PMS_TRY(record_print_selection(&run->selection, PMS_FORMAT_TEXT, STDERR_FILENO));
    if (settings->hooks)
        PMS_TRY(settings->hooks->begin(settings, run->context));
    PMS_TRY(pms_recorder_start(run->recorder));
    PMS_TRY(pms_runner_start(&run->runner));
    PMS_TRY(pms_recorder_publish(run->recorder));
    struct pms_error *error = follow(run);
    tell_notes(run);
    if (error)
        return pms_error_wrap(error, "the recording ends early, with what could be written");
    tell_totals(run);
    return NULL;
}

static const char *find_misuse(const struct record_settings *settings, char **command)
{
    const struct pms_sampling *sampling = &settings->sampling;
    uint64_t number;
    const char *misuse = record_sampling_misuse(sampling);
    if (misuse)
        return misuse;
    if (settings->most_bytes && settings->recorder.in_background)
        return "choose either --max-size or --aio";
    if (sampling->only_user_chains && sampling->only_kernel_chains)
        return "choose either --user-callchains or --kernel-callchains";
    if (sampling->waits && settings->target.cpus)
        return "a thread that runs on another CPU would seem to wait; leave out -C";
    if (sampling->call_graph == PMS_CALL_GRAPH_LBR && sampling->branch_filter)
        return "--call-graph lbr needs the branch records for itself; leave out -b and -j";
    if (!settings->dry_run && (settings->context.machine || settings->format != PMS_FORMAT_TEXT))
        return "--machine and --format go with --dry-run";
    if (settings->format == PMS_FORMAT_CSV)
        return "--dry-run prints text or json";
    if (!*settings->recorder.path)
        return "-o needs the name of a file";
    if (settings->memory && settings->events.count &&
        (settings->memory->least_latency || settings->memory->loads != settings->memory->stores))
        return "-e names the events itself; leave out -t and --ldlat";
    if (settings->memory && *command && pms_parse_unsigned(*command, &number))
        return "a number is not a command; a running process is chosen with --pid";
    return NULL;
}

/* The looks at waiting threads are dated by a clock that the recorder can read too. */
static void complete_for_waits(struct record_settings *settings)
{
    struct pms_sampling *sampling = &settings->sampling;
    sampling->switches = true;
    sampling->clock = sampling->has_clock ? sampling->clock : CLOCK_MONOTONIC;
    sampling->has_clock = true;
    sampling->call_graph = sampling->call_graph ?: PMS_CALL_GRAPH_UNWIND;
    if (sampling->frequency || sampling->period || settings->events.count || settings->memory)
        return;
    sampling->frequency = WALL_FREQUENCY;
    if (sampling->branch_filter || sampling->call_graph == PMS_CALL_GRAPH_LBR)
        return;
    sampling->busy_frequency = BUSY_WALL_FREQUENCY;
    /* The clock of a whole CPU does not start anew with each thread. */
    const struct pms_target *target = &settings->target;
    sampling->early_clock = !target->all_cpus && !target->cgroups && !target->no_inherit;
}

static void *free_recorder(void *run)
{
    pms_recorder_free(PMS_TAKE(((struct run *)run)->recorder));
    return NULL;
}

/* The kernel takes tens of milliseconds to close a tracepoint, which need hold nothing up. */
static int conclude(struct run *run)
{
    pthread_t closer;
    bool threaded = pms_thread_start(&closer, free_recorder, run) == 0;
    int status = run->settings->hooks->conclude(run->settings, run->runner.status);
    if (threaded)
        pthread_join(closer, NULL);
    return status;
}

/* Copied before parsing, which reorders the arguments. */
static struct pms_error *keep_command_line(struct run *run, const char *name, int argc, char **argv)
{
    PMS_TRY(pms_vector_push(&run->command_line, "pmuscope"));
    for (int i = 0; i <= argc; i++)
        PMS_TRY(pms_vector_push(&run->command_line, i ? argv[i] : name));
    run->settings->recorder.command_line = run->command_line.items;
    return NULL;
}

int record_run(const struct cli_syntax *syntax, int argc, char **argv,
               struct record_settings *settings)
{
    PMS_SCOPED(release_run) struct run run = {settings};
    settings->recorder.path = "perf.data";
    char **command;
    if (cli_fail(keep_command_line(&run, syntax->name, argc, argv)))
        return CLI_EXIT_FAILURE;
    int status = cli_parse(syntax, argc, argv, settings, &command);
    if (status != CLI_PROCEED)
        return status;
    const char *misuse = find_misuse(settings, command);
    if (!misuse && settings->hooks)
        misuse = settings->hooks->find_misuse(settings, command);
    if (misuse)
        return cli_misuse(syntax, "%s", misuse);
    struct pms_sampling *sampling = &settings->sampling;
    complete_target(&settings->target, command);
    if (sampling->waits)
        complete_for_waits(settings);
    if (sampling->only_kernel_chains && sampling->call_graph > PMS_CALL_GRAPH_FP) {
        sampling->call_graph = PMS_CALL_GRAPH_FP; /* there is no user stack to copy */
        sampling->graph_size = 0;
    }
    status = cli_fail(record(&run, command));
    return cli_runner_status(&run.runner, !status && settings->hooks ? conclude(&run) : status);
}
