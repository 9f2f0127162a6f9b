/* The runs of one measurement: repeats, passes, and the command's exit status. */
#include "cli/stat/measure.h"

#include <limits.h>
#include <stdio.h>

#include "cli/messages.h"
#include "cli/stat/display.h"
#include "cli/stat/watch.h"
#include "counting/result/repeat.h"

struct measurement {
    struct stat_settings *settings;
    struct pms_context *context;
    struct pms_request *request;
    struct cli_display display;
    struct stat_watch watch;
    struct pms_repeat repeat;
    struct rlimit file_limit;
    int status;
};

static void release_measurement(struct measurement *measurement)
{
    stat_watch_release(&measurement->watch);
    pms_repeat_release(&measurement->repeat);
    cli_display_release(&measurement->display);
    pms_request_free(measurement->request);
    pms_context_free(measurement->context);
}

/* As in perf, a lone -G does not reach the events that are named after it. */
static struct pms_error *limit_lone_cgroup(struct stat_settings *settings,
                                           struct pms_context *context)
{
    struct pms_strings *cgroups = &settings->session.event_cgroups;
    size_t lists = settings->lists_before_cgroup;
    if (cgroups->count != 1 || !lists || lists == settings->wanted.events.count)
        return NULL;
    PMS_SCOPED(pms_events_release) struct pms_event_list before = {.context = context};
    for (size_t i = 0; i < lists; i++)
        PMS_TRY(pms_events_parse(&before, settings->wanted.events.items[i]));
    while (cgroups->count < before.events.count)
        PMS_TRY(pms_vector_push(cgroups, cgroups->items[0]));
    return pms_vector_push(cgroups, "");
}

static struct pms_error *prepare(struct measurement *measurement)
{
    struct stat_settings *settings = measurement->settings;
    getrlimit(RLIMIT_NOFILE, &measurement->file_limit);
    const struct pms_target *target = &settings->target;
    if (!target->all_cpus && !target->cpus && !target->cgroups && !target->processes &&
        !target->threads)
        PMS_TRY(pms_command_check_countable(settings->command[0]));
    PMS_TRY(cli_context_open(&settings->context, &measurement->context));
    PMS_TRY(cli_wanted_request(&settings->wanted, measurement->context, &measurement->request));
    PMS_TRY(limit_lone_cgroup(settings, measurement->context));
    bool usual = cli_wanted_is_empty(&settings->wanted) && !settings->display.topdown;
    settings->display.output.fold_missing = usual;
    PMS_TRY(pms_request_add_defaults(measurement->request, usual, settings->detail));
    PMS_TRY(stat_display_prepare(&measurement->display, settings, measurement->request));
    return stat_watch_prepare(&measurement->watch, settings, &measurement->display);
}

static void finish_command(struct measurement *measurement)
{
    stat_watch_finish(&measurement->watch);
    if (!measurement->status)
        measurement->status = stat_watch_status(&measurement->watch);
}

static struct pms_error *run_pass(struct measurement *measurement, bool first)
{
    struct stat_settings *settings = measurement->settings;
    struct stat_watch *watch = &measurement->watch;
    struct pms_target target = settings->target;
    finish_command(measurement);
    pms_workload_release(&watch->workload);
    if (settings->command) {
        PMS_TRY(pms_workload_fork(&watch->workload, &(struct pms_workload_options){
                                                        settings->command, &watch->signals.before,
                                                        &measurement->file_limit}));
        target.child = watch->workload.pid;
    }
    if (first) {
        pms_session_free(PMS_TAKE(watch->session));
        settings->session.start_by_hand = settings->delay_ms != 0;
        /* Each of several runs has another id, and their rows must match. */
        char label[NAME_MAX];
        snprintf(label, sizeof(label), settings->runs > 1 ? "%s" : "%s-%d",
                 settings->command ? basename(settings->command[0]) : "", target.child);
        settings->session.child_label = label;
        PMS_TRY(pms_session_open_with(measurement->request, &target, &settings->session,
                                      &watch->session));
    } else {
        PMS_TRY(pms_session_next_pass(watch->session, target.child));
    }
    /* Only now is an earlier output file given up: a mistyped event must not cost it. */
    PMS_TRY(cli_display_open(&measurement->display));
    return stat_watch_run(watch);
}

static struct pms_error *run_passes(struct measurement *measurement)
{
    struct stat_watch *watch = &measurement->watch;
    PMS_TRY(run_pass(measurement, true));
    size_t passes = measurement->settings->session.by_pass ? measurement->request->plan.passes : 1;
    for (size_t pass = 1; pass < passes && !watch->interrupted; pass++)
        PMS_TRY(run_pass(measurement, false));
    return NULL;
}

static struct pms_error *run_all(struct measurement *measurement)
{
    const struct stat_settings *settings = measurement->settings;
    struct stat_watch *watch = &measurement->watch;
    const struct pms_result *result = NULL;
    for (uint64_t run = 0; run < settings->runs && !watch->interrupted; run++) {
        PMS_TRY(run_passes(measurement));
        /* A run that was cut short would spoil the mean of the whole ones. */
        if (run && watch->interrupted)
            break;
        PMS_TRY(pms_session_read(watch->session, &result));
        if (settings->runs > 1)
            PMS_TRY(pms_repeat_add(&measurement->repeat, result));
    }
    if (settings->runs > 1) {
        PMS_TRY(pms_repeat_finish(&measurement->repeat));
        result = &measurement->repeat.total;
    }
    PMS_TRY(cli_display_total(&measurement->display, result));
    return cli_display_close(&measurement->display);
}

int stat_measure(struct stat_settings *settings)
{
    PMS_SCOPED(release_measurement) struct measurement measurement = {.settings = settings};
    struct pms_error *error = prepare(&measurement);
    int failure = cli_fail(error ? error : run_all(&measurement));
    const struct pms_workload *workload = &measurement.watch.workload;
    finish_command(&measurement);
    if (workload->signal && workload->signal != SIGINT && !measurement.watch.terminated)
        cli_note("%s: %s", workload->name, strsignal(workload->signal));
    return measurement.status ? measurement.status : failure;
}
