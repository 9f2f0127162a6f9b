#include "cli/stat/display.h"

#include "counting/saved/describe.h"
#include "render/escape.h"

static void add_flag(struct cli_display *display, const char *noun, const char *flag,
                     const char *value)
{
    if (!value)
        return;
    const char *space = display->title.length ? " " : "";
    pms_text_printf(&display->title, "%s%s %s", space, noun, value);
    pms_text_printf(&display->target, "%s%s ", space, flag);
    pms_escape_shell(&display->target, value);
}

static void describe_target(struct cli_display *display, const struct stat_settings *settings)
{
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
}

static struct pms_error *describe_machine(void *owner, struct pms_json *json)
{
    const struct pms_request *request = owner;
    return pms_saved_describe_machine(&request->events, request->whole_cores, json);
}

struct pms_error *stat_display_prepare(struct cli_display *display, struct stat_settings *settings,
                                       struct pms_request *request)
{
    *display = (struct cli_display){
        &settings->display,
        .rows_beside_tree = !cli_wanted_is_empty(&settings->wanted) || settings->detail,
        .hides_intervals = !settings->interval_ms,
        .hides_total = settings->interval_ms && !settings->summary,
        .live = settings->interval_ms,
        .describe_machine = describe_machine,
        .owner = request,
    };
    describe_target(display, settings);
    request->has_metrics |= settings->display.topdown;
    return cli_display_prepare(display, request->events.context, request->metrics);
}
