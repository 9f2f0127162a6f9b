#include "views/memory/columns.h"

#include <math.h>

#include "render/escape.h"

const char *pms_text_hand_over(struct pms_text *text, struct pms_text *out)
{
    const char *string = pms_text_string(text);
    out->failed |= text->failed;
    text->length = 0;
    return string;
}

static void add_number(struct pms_text *out, double value, unsigned decimals, const char *unit,
                       size_t width)
{
    size_t start = out->length;
    pms_text_char(out, ' ');
    if (isnan(value)) {
        pms_text_char(out, '-');
    } else {
        pms_text_grouped(out, value, decimals);
        pms_text_add(out, unit);
    }
    pms_text_align_right(out, start, width);
}

void pms_column_number(struct pms_text *out, double value, unsigned decimals, size_t width)
{
    add_number(out, value, decimals, "", width);
}

void pms_column_percent(struct pms_text *out, double fraction, size_t width)
{
    add_number(out, 100 * fraction, 1, "%", width);
}

void pms_column_text(struct pms_text *out, const char *text, size_t width)
{
    pms_text_add(out, "  ");
    size_t start = out->length;
    pms_escape_terminal_cut(out, text, width);
    pms_text_align_left(out, start, width);
}

/* Where the last `count` characters begin. */
static size_t start_of_tail(const struct pms_text *text, size_t count)
{
    size_t at = text->length;
    while (at && count)
        count -= (text->bytes[--at] & 0xc0) != 0x80;
    return at;
}

void pms_column_last(struct pms_text *out, struct pms_text *name, bool whole)
{
    enum { OWN_LINE_INDENT = 12 };
    PMS_SCOPED(pms_text_release) struct pms_text safe = {0};
    pms_escape_terminal(&safe, pms_text_hand_over(name, out));
    if (out->failed)
        return;
    const char *line_end = memrchr(out->bytes, '\n', out->length);
    size_t used = pms_text_width(out, line_end ? (size_t)(line_end + 1 - out->bytes) : 0) + 2;
    if (!whole && used > OWN_LINE_INDENT && used + pms_text_width(&safe, 0) > PMS_TEXT_WIDTH) {
        while (out->bytes[out->length - 1] == ' ')
            out->length--;
        pms_text_char(out, '\n');
        pms_text_repeat(out, ' ', OWN_LINE_INDENT - 2);
        used = OWN_LINE_INDENT;
    }
    pms_text_add(out, "  ");
    size_t room = PMS_TEXT_WIDTH - used;
    size_t tail = 0;
    /* Both ends matter: a function comes first, and its source line or a member last. */
    if (!whole && pms_text_width(&safe, 0) > room) {
        tail = start_of_tail(&safe, room / 2);
        pms_escape_terminal_cut(out, pms_text_string(&safe), room - room / 2);
    }
    pms_text_add(out, pms_text_hand_over(&safe, out) + (safe.failed ? 0 : tail));
    pms_text_char(out, '\n');
}

void pms_paragraph(struct pms_text *out, struct pms_text *text, size_t indent)
{
    pms_text_repeat(out, ' ', indent);
    pms_escape_paragraph(out, pms_text_hand_over(text, out), indent, PMS_TEXT_WIDTH);
}

void pms_counted(struct pms_text *out, uint64_t count, const char *noun)
{
    pms_text_grouped(out, (double)count, 0);
    pms_text_printf(out, " %s%s", noun, count == 1 ? "" : "s");
}

void pms_cell_number(struct pms_text *out, double value)
{
    pms_text_char(out, ',');
    if (!isnan(value))
        pms_text_fixed(out, value, value == floor(value) ? 0 : 4);
}

void pms_csv_text(struct pms_text *out, const char *text)
{
    pms_text_char(out, ',');
    pms_escape_csv(out, text ? text : "", ",");
}

void pms_heading(struct pms_sink *sink, const char *title)
{
    pms_text_char(&sink->text, '\n');
    pms_sink_style(sink, PMS_BOLD);
    pms_text_add(&sink->text, title);
    pms_sink_style(sink, PMS_PLAIN);
    pms_text_char(&sink->text, '\n');
}
