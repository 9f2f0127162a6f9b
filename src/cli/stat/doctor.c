/* `pmuscope doctor`: prints the findings of count/checkup.h. */
#include "base/parse.h"
#include "cli/commands.h"
#include "cli/context.h"
#include "cli/messages.h"
#include "counting/session/checkup.h"
#include "render/escape.h"
#include "render/json.h"

enum { VERDICT_WIDTH = 9, TOPIC_WIDTH = 22 };

struct settings {
    struct cli_context context;
    struct cli_output output;
};

static const struct cli_syntax syntax = {
    .name = "doctor",
    .usage = "[OPTIONS]",
    .description = "Tries each kind of counting on this machine, as this user, and says why any "
                   "fails and what to do. It changes nothing.",
    .groups =
        (const struct cli_option_group[]){{cli_output_options, offsetof(struct settings, output)},
                                          {cli_tables_options, offsetof(struct settings, context)},
                                          {0}},
};

static const char *const verdicts[] = {
    [PMS_WORKS] = "ok", [PMS_LIMITED] = "limited", [PMS_FAILS] = "no"};

static void print_text(const struct pms_checkup *checkup, struct pms_sink *sink)
{
    static const enum pms_style styles[] = {
        [PMS_WORKS] = PMS_GREEN, [PMS_LIMITED] = PMS_YELLOW, [PMS_FAILS] = PMS_RED};
    PMS_FOR_EACH (finding, &checkup->findings) {
        pms_sink_style(sink, styles[finding->verdict]);
        pms_text_printf(&sink->text, "%-*s", VERDICT_WIDTH, verdicts[finding->verdict]);
        pms_sink_style(sink, PMS_PLAIN);
        size_t start = sink->text.length;
        pms_escape_terminal_cut(&sink->text, finding->topic, TOPIC_WIDTH - 1);
        pms_text_align_left(&sink->text, start, TOPIC_WIDTH);
        PMS_FREED char *lines = strdup(finding->detail);
        sink->text.failed |= !lines;
        for (char *rest = lines; rest;) {
            /* A command on a line of its own starts at the margin, so that it fits unbroken. */
            const char *line = pms_trim(strsep(&rest, "\n"));
            size_t indent =
                pms_starts_with(line, "sudo ") ? VERDICT_WIDTH : VERDICT_WIDTH + TOPIC_WIDTH;
            pms_text_repeat(&sink->text, ' ', line == lines ? 0 : indent);
            pms_escape_paragraph(&sink->text, line, indent, PMS_TEXT_WIDTH);
        }
    }
}

static void print_csv(const struct pms_checkup *checkup, struct pms_text *out)
{
    pms_text_add(out, "status,check,detail\n");
    PMS_FOR_EACH (finding, &checkup->findings) {
        pms_text_printf(out, "%s,", verdicts[finding->verdict]);
        pms_escape_csv(out, finding->topic, ",");
        pms_text_char(out, ',');
        pms_escape_csv(out, finding->detail, ",");
        pms_text_char(out, '\n');
    }
}

static void print_json(const struct pms_checkup *checkup, struct pms_text *out)
{
    struct pms_json json = pms_json_begin_document(out);
    pms_json_begin_array(&json, "checks");
    PMS_FOR_EACH (finding, &checkup->findings) {
        pms_json_begin_object(&json, NULL);
        pms_json_string(&json, "check", finding->topic);
        pms_json_string(&json, "status", verdicts[finding->verdict]);
        pms_json_string(&json, "detail", finding->detail);
        pms_json_end_object(&json);
    }
    pms_json_end_array(&json);
    pms_json_end_document(&json);
}

static struct pms_error *examine(const struct settings *settings)
{
    PMS_OWNED(pms_context_free) struct pms_context *context = NULL;
    PMS_TRY(cli_context_open(&settings->context, &context));
    PMS_SCOPED(pms_checkup_release) struct pms_checkup checkup = {0};
    PMS_TRY(pms_checkup_run(context, &checkup));
    PMS_SCOPED(pms_sink_release) struct pms_sink sink = {0};
    PMS_TRY(pms_sink_open(&sink, settings->output.path, PMS_SINK_REPLACE, STDOUT_FILENO));
    if (settings->output.format == PMS_FORMAT_TEXT)
        print_text(&checkup, &sink);
    else
        (settings->output.format == PMS_FORMAT_CSV ? print_csv : print_json)(&checkup, &sink.text);
    return pms_sink_close(&sink);
}

int doctor_main(int argc, char **argv)
{
    struct settings settings = {0};
    int status = cli_parse(&syntax, argc, argv, &settings, NULL);
    if (status == CLI_PROCEED)
        status = cli_fail(examine(&settings));
    cli_context_release(&settings.context);
    return status;
}
