/* One measurement: from the settings to a request, its runs, and the exit status. */
#include "cli/stat/measure.h"

#include "cli/messages.h"
#include "cli/stat/display.h"
#include "cli/stat/watch.h"
#include "counting/session/campaign.h"

struct measurement {
    struct stat_settings *settings;
    struct pms_context *context;
    struct pms_request *request;
    struct cli_display display;
    struct stat_watch watch;
    struct pms_campaign campaign;
};

static void release_measurement(struct measurement *measurement)
{
    stat_watch_release(&measurement->watch);
    pms_campaign_release(&measurement->campaign);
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

static struct pms_error *count_run(void *caller, struct pms_session *session)
{
    struct measurement *measurement = caller;
    /* Only now is an earlier output file given up: a mistyped event must not cost it. */
    PMS_TRY(cli_display_open(&measurement->display));
    return stat_watch_run(&measurement->watch, session);
}

static struct pms_error *measure(struct measurement *measurement)
{
    const struct stat_settings *settings = measurement->settings;
    PMS_TRY(prepare(measurement));
    measurement->campaign = (struct pms_campaign){
        .request = measurement->request,
        .target = settings->target,
        .options = settings->session,
        .runner = &measurement->watch.runner,
        .command = settings->command,
        .repeats = settings->runs,
        .count = count_run,
        .caller = measurement,
    };
    measurement->campaign.options.start_by_hand = settings->delay_ms != 0;
    const struct pms_result *result = NULL;
    PMS_TRY(pms_campaign_count(&measurement->campaign, &result));
    PMS_TRY(cli_display_total(&measurement->display, result));
    return cli_display_close(&measurement->display);
}

int stat_measure(struct stat_settings *settings)
{
    PMS_SCOPED(release_measurement) struct measurement measurement = {.settings = settings};
    int failure = cli_fail(measure(&measurement));
    if (measurement.campaign.unfinished)
        pms_runner_cut_short(&measurement.watch.runner);
    return cli_runner_status(&measurement.watch.runner, failure);
}
