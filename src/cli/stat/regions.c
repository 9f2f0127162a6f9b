#include "cli/stat/regions.h"

#include <errno.h>
#include <json.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "cli/messages.h"
#include "cli/stat/watch.h"
#include "counting/region/wishes.h"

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
    struct stat report;
    if (fstat(report_fd, &report) != 0 || fcntl(report_fd, F_SETFL, O_APPEND) != 0)
        return pms_error_system(errno, "cannot make room for the report");
    pms_text_printf(&text, "f%d\no%d %d %llu", settings->display.destination.format, getpid(),
                    report_fd, (unsigned long long)report.st_ino);
    const char *lines = pms_text_string(&text);
    PMS_TRY(pms_text_check(&text));
    return setenv(PMS_REGIONS_VARIABLE, lines, true) == 0 ? NULL : pms_error_no_memory();
}

PMS_DEFINE_OWNED(struct json_object, json_object_put)

/* Each process has written a document on a line. The first takes in the regions of the others. */
static struct pms_error *join_documents(char *lines, struct pms_text *out)
{
    PMS_OWNED(json_object_put) struct json_object *joined = NULL;
    while (lines && *lines) {
        PMS_OWNED(json_object_put)
        struct json_object *document = json_tokener_parse(strsep(&lines, "\n"));
        struct json_object *regions = json_object_object_get(document, "regions");
        if (!json_object_is_type(regions, json_type_array))
            return pms_error_new(PMS_ERROR_INVALID, "a process has left a damaged report");
        if (!joined) {
            joined = PMS_TAKE(document);
            continue;
        }
        struct json_object *mistake = json_object_object_get(document, "mistake");
        int failed =
            mistake ? json_object_object_add(joined, "mistake", json_object_get(mistake)) : 0;
        for (size_t i = 0; !failed && i < json_object_array_length(regions); i++)
            failed = json_object_array_add(json_object_object_get(joined, "regions"),
                                           json_object_get(json_object_array_get_idx(regions, i)));
        if (failed)
            return pms_error_no_memory();
    }
    pms_text_printf(
        out, "%s\n",
        PMS_NEED(json_object_to_json_string_ext(joined, JSON_C_TO_STRING_NOSLASHESCAPE)));
    return NULL;
}

static void join_tables(char *lines, bool one_header, struct pms_text *out)
{
    for (const char *header = lines; lines && *lines;) {
        const char *line = strsep(&lines, "\n");
        if (!one_header || line == header || !pms_equal(line, header))
            pms_text_printf(out, "%s\n", line);
    }
}

static struct pms_error *run(struct stat_settings *settings, struct stat_watch *watch)
{
    struct rlimit file_limit;
    getrlimit(RLIMIT_NOFILE, &file_limit);
    PMS_TRY(check_events(settings));
    PMS_CLOSED int report = memfd_create("regions", 0);
    if (report < 0)
        return pms_error_system(errno, "cannot make room for the report");
    PMS_TRY(instruct(settings, report));
    PMS_SCOPED(cli_display_release) struct cli_display display = {&settings->display};
    PMS_TRY(cli_display_open(&display));
    PMS_TRY(cli_signals_open(&watch->signals));
    PMS_TRY(pms_workload_fork(
        &watch->workload,
        &(struct pms_workload_options){settings->command, &watch->signals.before, &file_limit}));
    PMS_TRY(pms_workload_start(&watch->workload));
    stat_watch_finish(watch);
    PMS_SCOPED(pms_text_release) struct pms_text reports = {0};
    lseek(report, 0, SEEK_SET);
    PMS_TRY(pms_fd_read(report, "the report", LARGEST_REPORT, &reports));
    if (!reports.length)
        return pms_error_new(PMS_ERROR_NOT_FOUND,
                             "%s reported no regions: it must use libpmuscope, and call "
                             "pms_regions_close() before it exits",
                             settings->command[0]);
    if (settings->display.destination.format == PMS_FORMAT_JSON)
        PMS_TRY(join_documents(reports.bytes, &display.sink.text));
    else
        join_tables(reports.bytes, settings->display.destination.format == PMS_FORMAT_CSV,
                    &display.sink.text);
    return cli_display_close(&display);
}

int stat_regions(struct stat_settings *settings)
{
    PMS_SCOPED(stat_watch_release) struct stat_watch watch = {0};
    int failure = cli_fail(run(settings, &watch));
    return watch.workload.status ? watch.workload.status : failure;
}
