#include "render/terminal.h"

#include <sys/ioctl.h>

#include "render/escape.h"

enum { NARROWEST_TERMINAL = 40, LEAST_ROOM = 16 };

size_t pms_sink_width(const struct pms_sink *sink)
{
    struct winsize size;
    if (!sink->terminal || ioctl(sink->fd, TIOCGWINSZ, &size) != 0 || !size.ws_col)
        return PMS_TEXT_WIDTH;
    return PMS_MAX(size.ws_col, NARROWEST_TERMINAL);
}

size_t pms_sink_room(const struct pms_sink *sink, size_t taken)
{
    if (!sink->terminal)
        return SIZE_MAX;
    size_t width = pms_sink_width(sink);
    return width > taken + LEAST_ROOM ? width - taken : LEAST_ROOM;
}

void pms_sink_paragraph(struct pms_sink *sink, const char *paragraph, size_t indent)
{
    pms_text_repeat(&sink->text, ' ', indent);
    pms_escape_paragraph(&sink->text, paragraph, indent, pms_sink_width(sink));
}

void pms_sink_styled(struct pms_sink *sink, enum pms_style style, const char *text)
{
    pms_sink_style(sink, style);
    pms_escape_terminal(&sink->text, text);
    pms_sink_style(sink, PMS_PLAIN);
}
