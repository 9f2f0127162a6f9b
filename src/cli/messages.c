#include "cli/messages.h"

#include <stdarg.h>
#include <stdio.h>

#include "render/escape.h"

enum { BAR_WIDTH = 30, LABEL_WIDTH = 40 };

void cli_note(const char *format, ...)
{
    char *message;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&message, format, arguments);
    va_end(arguments);
    PMS_SCOPED(pms_text_release) struct pms_text text = {.failed = length < 0};
    if (length >= 0) {
        for (char *rest = message; rest;) {
            pms_escape_terminal(&text, strsep(&rest, "\n"));
            pms_text_add(&text, rest ? "\n  " : "");
        }
        free(message);
    }
    const char *safe = pms_text_string(&text);
    fprintf(stderr, "pmuscope: %s\n", text.failed ? "out of memory" : safe);
}

int cli_fail(struct pms_error *error)
{
    if (!error)
        return 0;
    cli_note("%s", pms_error_message(error));
    pms_error_free(error);
    return CLI_EXIT_FAILURE;
}

void cli_progress(const char *label, double fraction)
{
    if (!isatty(STDERR_FILENO))
        return;
    PMS_SCOPED(pms_text_release) struct pms_text text = {0};
    if (fraction < 1) {
        size_t filled = fraction > 0 ? (size_t)(fraction * BAR_WIDTH) : 0;
        pms_text_char(&text, '[');
        pms_text_repeat(&text, '#', filled);
        pms_text_repeat(&text, ' ', BAR_WIDTH - filled);
        pms_text_printf(&text, "] %3.0f%% ", fraction * 100);
        pms_escape_terminal_cut(&text, label, LABEL_WIDTH);
    }
    fprintf(stderr, "\r%s\033[K", pms_text_string(&text));
}
