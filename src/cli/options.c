#include "cli/options.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/suggest.h"
#include "cli/messages.h"
#include "render/sink.h"
#include "render/table.h"

static const struct pms_table_column help_columns[] = {
    {NULL, "", PMS_COLUMN_BREAKS, 2, 28},
    {NULL, "", PMS_COLUMN_PARAGRAPH, 2},
};

struct parser {
    const struct cli_syntax *syntax;
    char *settings;
    char **next;
};

#define FOR_EACH_OPTION(group, option, syntax)                                                     \
    for (const struct cli_option_group *group = (syntax)->groups; group->options; group++)         \
        for (const struct cli_option *option = group->options; option->set; option++)

int cli_misuse(const struct cli_syntax *syntax, const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    cli_note("%s\nsee 'pmuscope %s --help'", message, syntax->name);
    return CLI_EXIT_USAGE;
}

static bool needs_value(const struct cli_option *option)
{
    return option->argument && option->argument[0] != '[';
}

static void describe_option(struct pms_table *table, const struct cli_option *option)
{
    struct pms_text *text = pms_cell_draft(table);
    if (option->letter)
        pms_text_printf(text, "-%c%s", option->letter, option->name ? ", " : "");
    if (option->name)
        pms_text_printf(text, "%s--%s", option->letter ? "" : "    ", option->name);
    if (option->argument)
        pms_text_printf(text, "%s%s", needs_value(option) ? " " : "", option->argument);
    pms_cell_drafted(table);
    pms_cell_text(table, option->help);
    pms_row_end(table);
}

static struct pms_error *print_help(const struct cli_syntax *syntax)
{
    PMS_SCOPED(pms_sink_release) struct pms_sink sink = {0};
    PMS_TRY(pms_sink_open(&sink, NULL, PMS_SINK_STREAM, STDOUT_FILENO));
    pms_text_printf(&sink.text, "usage: pmuscope %s %s\n\n", syntax->name, syntax->usage);
    pms_sink_paragraph(&sink, syntax->description, 0);
    pms_text_char(&sink.text, '\n');
    PMS_SCOPED(pms_table_release) struct pms_table table = {&sink, .untitled = true};
    PMS_TRY(pms_table_describe(&table, help_columns, PMS_LENGTH(help_columns)));
    pms_table_begin(&table);
    FOR_EACH_OPTION (group, option, syntax) {
        if (option->help)
            describe_option(&table, option);
    }
    return pms_sink_close(&sink);
}

static bool lists_word(const char *list, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = list; at && (at = strstr(at, word)); at++)
        if ((at == list || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
            return true;
    return false;
}

static int refuse(const struct cli_syntax *syntax, const char *flag)
{
    if (pms_equal(flag, "--help") || pms_equal(flag, "-h"))
        return cli_fail(print_help(syntax));
    if (lists_word(syntax->perf_only, flag))
        return cli_misuse(syntax, "%s is an option of perf that 'pmuscope %s' does not have", flag,
                          syntax->name);
    struct pms_suggestion nearest = {.typed = flag + 2};
    FOR_EACH_OPTION (group, option, syntax) {
        if (option->name && flag[1] == '-')
            pms_suggestion_offer(&nearest, option->name);
    }
    if (nearest.best[0])
        return cli_misuse(syntax, "unknown option %s; did you mean --%s?", flag, nearest.best);
    return cli_misuse(syntax, "unknown option %s", flag);
}

/* Applies "-x" or "--name". A letter's option takes `attached` only if it has a value. */
static int apply(struct parser *parser, const char *flag, const char **attached)
{
    bool is_long = flag[1] == '-';
    FOR_EACH_OPTION (group, option, parser->syntax) {
        if (is_long ? !option->name || !pms_equal(option->name, flag + 2)
                    : option->letter != flag[1])
            continue;
        const char *value = option->argument ? PMS_TAKE(*attached) : NULL;
        if (is_long && *attached)
            return cli_misuse(parser->syntax, "%s takes no value", flag);
        if (!value && needs_value(option) && !(value = *parser->next++))
            return cli_misuse(parser->syntax, "%s needs a value: %s", flag, option->argument);
        PMS_OWNED(pms_error_free)
        struct pms_error *error =
            option->set(option, parser->settings + group->offset + option->offset, value);
        return error ? cli_misuse(parser->syntax, "%s: %s", flag, pms_error_message(error))
                     : CLI_PROCEED;
    }
    return refuse(parser->syntax, flag);
}

static int parse_word(struct parser *parser, const char *word)
{
    if (word[1] == '-') {
        char flag[128];
        const char *equals = strchrnul(word, '='), *value = *equals ? equals + 1 : NULL;
        snprintf(flag, sizeof(flag), "%.*s", (int)(equals - word), word);
        return apply(parser, flag, &value);
    }
    int status = CLI_PROCEED;
    for (const char *rest = word + 1; rest && status == CLI_PROCEED;) {
        const char flag[] = {'-', *rest, '\0'};
        rest = rest[1] ? rest + 1 : NULL;
        status = apply(parser, flag, &rest);
    }
    return status;
}

int cli_parse(const struct cli_syntax *syntax, int argc, char **argv, void *settings,
              char ***operands)
{
    struct parser parser = {syntax, settings, argv + 1};
    char **kept = argv + 1;
    for (bool options_ended = false; parser.next < argv + argc;) {
        char *word = *parser.next++;
        if (options_ended || word[0] != '-' || !word[1]) {
            *kept++ = word;
            options_ended |= syntax->operands_are_command;
        } else if (pms_equal(word, "--")) {
            options_ended = true;
        } else {
            int status = parse_word(&parser, word);
            if (status != CLI_PROCEED)
                return status;
        }
    }
    *kept = NULL;
    if (argv[1] && !syntax->takes_operands && !syntax->operands_are_command)
        return cli_misuse(syntax, "unexpected argument '%s'", argv[1]);
    if (operands)
        *operands = argv + 1;
    return CLI_PROCEED;
}

int cli_dispatch(const struct cli_subcommand *subcommands, int argc, char **argv)
{
    for (const struct cli_subcommand *sub = subcommands; argc > 1 && sub->name; sub++)
        if (pms_equal(sub->name, argv[1]))
            return sub->main(argc - 1, argv + 1);
    bool asked = argc > 1 && (pms_equal(argv[1], "--help") || pms_equal(argv[1], "-h"));
    if (argc > 1 && !asked)
        cli_note("'%s' is not a command of 'pmuscope %s'", argv[1], argv[0]);
    FILE *stream = asked ? stdout : stderr;
    fprintf(stream, "usage: pmuscope %s COMMAND [OPTIONS]\n\n", argv[0]);
    for (const struct cli_subcommand *sub = subcommands; sub->name; sub++)
        fprintf(stream, "  %-12s%s\n", sub->name, sub->summary);
    return asked ? 0 : CLI_EXIT_USAGE;
}
