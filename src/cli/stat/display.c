#include "cli/stat/display.h"

#include "cli/messages.h"
#include "counting/saved/describe.h"
#include "render/escape.h"

static void add_flag(struct stat_display *display, const char *noun, const char *flag,
                     const char *value)
{
    if (!value)
        return;
    const char *space = display->title.length ? " " : "";
    pms_text_printf(&display->title, "%s%s %s", space, noun, value);
    pms_text_printf(&display->target, "%s%s ", space, flag);
    pms_escape_shell(&display->target, value);
}

/* The target in words for the title, and as flags for the `record` command that top-down suggests.
 */
static struct pms_error *describe_target(struct stat_display *display)
{
    const struct stat_settings *settings = display->settings;
    const struct pms_target *target = &settings->target;
    add_flag(display, "process", "-p", target->processes);
    add_flag(display, "thread", "-t", target->threads);
    add_flag(display, "CPUs", "-C", target->cpus);
    add_flag(display, "cgroups", "--for-each-cgroup", target->cgroups);
    if (target->all_cpus && !display->title.length) {
        pms_text_add(&display->title, "the whole machine");
        pms_text_add(&display->target, "-a");
    }
    if (settings->command) {
        pms_text_add(&display->title, display->title.length ? " during " : "");
        pms_text_add(&display->target, display->target.length ? " --" : "--");
        for (char **word = settings->command; *word; word++) {
            pms_text_add(&display->title, word == settings->command ? "" : " ");
            pms_escape_shell(&display->title, *word);
            pms_text_char(&display->target, ' ');
            pms_escape_shell(&display->target, *word);
        }
    }
    display->settings->output.title = pms_text_string(&display->title);
    pms_text_string(&display->target);
    PMS_TRY(pms_text_check(&display->title));
    return pms_text_check(&display->target);
}

static struct pms_error *extend_json(void *owner, const struct pms_result *result,
                                     struct pms_json *json)
{
    const struct stat_display *display = owner;
    if (display->topdown)
        PMS_TRY(pms_topdown_json(display->topdown, result, display->target.bytes, json));
    if (display->settings->output.printed)
        return NULL;
    return pms_saved_describe_machine(&display->request->events, display->request->whole_cores,
                                      json);
}

struct pms_error *stat_display_prepare(struct stat_display *display, struct stat_settings *settings,
                                       struct pms_request *request)
{
    display->settings = settings;
    display->request = request;
    settings->output.extend_json = extend_json;
    settings->output.owner = display;
    if (settings->topdown) {
        request->has_metrics = true;
        PMS_TRY(pms_topdown_new(request->events.context, request->metrics,
                                (unsigned)settings->topdown_level, &display->topdown));
        if (pms_topdown_note(display->topdown))
            cli_note("%s", pms_topdown_note(display->topdown));
    }
    if (settings->html)
        PMS_TRY(pms_timeline_new(&display->timeline));
    return describe_target(display);
}

struct pms_error *stat_open_output(const struct stat_settings *settings, struct pms_sink *sink)
{
    const char *path = settings->destination.path;
    enum pms_sink_mode mode = settings->append        ? PMS_SINK_APPEND
                              : settings->interval_ms ? PMS_SINK_STREAM
                                                      : PMS_SINK_REPLACE;
    return pms_sink_open(sink, path, mode, path ? STDOUT_FILENO : (int)settings->log_fd);
}

struct pms_error *stat_display_open(struct stat_display *display)
{
    const struct stat_settings *settings = display->settings;
    if (display->is_open)
        return NULL;
    display->is_open = true;
    if (settings->html)
        PMS_TRY(pms_sink_open(&display->page, settings->html, PMS_SINK_REPLACE, STDOUT_FILENO));
    PMS_TRY(stat_open_output(settings, &display->sink));
    display->settings->output.continues =
        settings->append && settings->destination.path && lseek(display->sink.fd, 0, SEEK_END) > 0;
    return NULL;
}

static struct pms_error *print_beside_tree(struct stat_display *display, struct pms_result result)
{
    PMS_SCOPED(pms_vector_release) __typeof__(result.metrics) others = {0};
    PMS_FOR_EACH (metric, &result.metrics)
        if (!pms_topdown_has(display->topdown, metric))
            PMS_TRY(pms_vector_push(&others, *metric));
    result.metrics = others;
    return pms_output_print(&display->settings->output, &result, &display->sink);
}

static struct pms_error *print(struct stat_display *display, const struct pms_result *result)
{
    const struct stat_settings *settings = display->settings;
    struct pms_output *output = &display->settings->output;
    bool as_tree = display->topdown && output->format == PMS_FORMAT_TEXT &&
                   !output->perf_separator && !output->perf_json;
    if (!as_tree)
        return pms_output_print(output, result, &display->sink);
    bool with_rows = output->verbose || !cli_wanted_is_empty(&settings->wanted) || settings->detail;
    if (with_rows)
        PMS_TRY(print_beside_tree(display, *result));
    PMS_TRY(pms_topdown_print(display->topdown, result, display->target.bytes, &display->sink));
    return pms_output_remarks(output, result, &display->sink);
}

struct pms_error *stat_display_interval(struct stat_display *display,
                                        const struct pms_result *interval)
{
    if (display->timeline)
        PMS_TRY(pms_timeline_add(display->timeline, interval));
    if (!display->settings->interval_ms)
        return NULL;
    PMS_TRY(print(display, interval));
    return pms_sink_flush(&display->sink);
}

struct pms_error *stat_display_total(struct stat_display *display, const struct pms_result *total)
{
    if (!display->settings->interval_ms || display->settings->summary)
        PMS_TRY(print(display, total));
    PMS_TRY(pms_sink_close(&display->sink));
    if (!display->timeline)
        return NULL;
    PMS_TRY(pms_timeline_write(display->timeline, display->topdown, total, display->target.bytes,
                               &display->page.text));
    return pms_sink_close(&display->page);
}

void stat_display_release(struct stat_display *display)
{
    pms_topdown_free(display->topdown);
    pms_timeline_free(display->timeline);
    pms_text_release(&display->title);
    pms_text_release(&display->target);
    pms_sink_release(&display->sink);
    pms_sink_release(&display->page);
}
