#include "cli/stat/regions.h"

#include "cli/messages.h"
#include "cli/signals.h"
#include "counting/region/protocol.h"

/* A mistake must show now, not as a failure inside the program. */
static struct pms_error *check_events(const struct stat_settings *settings)
{
    if (cli_wanted_is_empty(&settings->wanted))
        return NULL;
    PMS_OWNED(pms_context_free) struct pms_context *context = NULL;
    PMS_OWNED(pms_request_free) struct pms_request *request = NULL;
    PMS_OWNED(pms_session_free) struct pms_session *session = NULL;
    PMS_TRY(cli_context_open(&settings->context, &context));
    PMS_TRY(cli_wanted_request(&settings->wanted, context, &request));
    return pms_session_open(request, NULL, &session);
}

static struct pms_error *run(struct stat_settings *settings, struct pms_runner *runner)
{
    PMS_TRY(check_events(settings));
    const struct cli_wanted *wanted = &settings->wanted;
    struct pms_instructions instructions = {
        wanted->events, wanted->metrics, wanted->definitions, settings->context.tables,
        (enum pms_print_format)settings->display.destination.format};
    PMS_CLOSED int report = -1;
    PMS_SCOPED(pms_text_release) struct pms_text variable = {0};
    PMS_TRY(pms_instructions_give(&instructions, &report, &variable));
    PMS_SCOPED(cli_display_release) struct cli_display display = {&settings->display};
    PMS_TRY(cli_display_open(&display));
    PMS_TRY(cli_runner_open(runner, NULL));
    PMS_TRY(pms_runner_prepare(
        runner, (struct pms_workload_options){settings->command, .variable = variable.bytes}));
    PMS_TRY(pms_runner_start(runner));
    while (!runner->over)
        pms_runner_wait(runner, -1, PMS_NEVER);
    /* Reports come as processes end, so there is nothing to print sooner. */
    pms_runner_finish(runner);
    PMS_TRY(pms_reports_collect(report, instructions.format, &display.sink.text));
    if (!display.sink.text.length)
        return pms_error_new(PMS_ERROR_NOT_FOUND,
                             "%s reported no regions: it must use libpmuscope, and call "
                             "pms_regions_close() before it exits",
                             settings->command[0]);
    return cli_display_close(&display);
}

int stat_regions(struct stat_settings *settings)
{
    PMS_SCOPED(cli_runner_release) struct pms_runner runner = {0};
    return cli_runner_status(&runner, cli_fail(run(settings, &runner)));
}
