#include "cli/stat/regions.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/file.h"
#include "cli/messages.h"
#include "cli/stat/watch.h"
#include "region/wishes.h"

enum { LARGEST_REPORT = 1 << 30 };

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

static void add_lines(struct pms_text *text, char letter, const struct pms_strings *values)
{
    PMS_FOR_EACH (value, values) {
        pms_text_char(text, letter);
        for (const char *at = *value; *at; at++)
            pms_text_char(text, *at == '\n' ? ' ' : *at);
        pms_text_char(text, '\n');
    }
}

static struct pms_error *instruct(const struct stat_settings *settings, int report_fd)
{
    PMS_SCOPED(pms_text_release) struct pms_text text = {0};
    add_lines(&text, 'e', &settings->wanted.events);
    add_lines(&text, 'M', &settings->wanted.metrics);
    add_lines(&text, 'm', &settings->wanted.definitions);
    PMS_FOR_EACH (table, &settings->context.tables) {
        /* The program may change its folder. */
        PMS_FREED char *path = realpath(*table, NULL);
        if (!path)
            return pms_error_system(errno, "cannot find %s", *table);
        pms_text_printf(&text, "t%s\n", path);
    }
    pms_text_printf(&text, "f%d\no/proc/%d/fd/%d", settings->output.format, getpid(), report_fd);
    const char *lines = pms_text_string(&text);
    PMS_TRY(pms_text_check(&text));
    return setenv(PMS_REGIONS_VARIABLE, lines, true) == 0 ? NULL : pms_error_no_memory();
}

static struct pms_error *run(const struct stat_settings *settings, struct stat_watch *watch)
{
    struct rlimit file_limit;
    getrlimit(RLIMIT_NOFILE, &file_limit);
    PMS_TRY(check_events(settings));
    PMS_CLOSED int report = memfd_create("regions", MFD_CLOEXEC);
    if (report < 0)
        return pms_error_system(errno, "cannot make room for the report");
    PMS_TRY(instruct(settings, report));
    PMS_SCOPED(pms_sink_release) struct pms_sink sink = {0};
    PMS_TRY(stat_open_output(settings, &sink));
    PMS_TRY(cli_signals_open(&watch->signals));
    PMS_TRY(pms_workload_fork(
        &watch->workload,
        &(struct pms_workload_options){settings->command, &watch->signals.before, &file_limit}));
    PMS_TRY(pms_workload_start(&watch->workload));
    stat_watch_finish(watch);
    PMS_TRY(pms_fd_read(report, "the report", LARGEST_REPORT, &sink.text));
    if (!sink.text.length)
        return pms_error_new(PMS_ERROR_NOT_FOUND,
                             "%s reported no regions: it must use libpmuscope, and call "
                             "pms_regions_close() before it exits",
                             settings->command[0]);
    return pms_sink_close(&sink);
}

int stat_regions(struct stat_settings *settings)
{
    PMS_SCOPED(stat_watch_release) struct stat_watch watch = {0};
    int failure = cli_fail(run(settings, &watch));
    return watch.workload.status ? watch.workload.status : failure;
}
