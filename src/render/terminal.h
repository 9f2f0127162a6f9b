/*
 * Text for people. On a terminal it is made to fit, and names are shortened. In a pipe or a file
 * lines are planned for PMS_TEXT_WIDTH, but a name is never shortened.
 */
#pragma once

#include "render/sink.h"

/* The terminal's width just now, or PMS_TEXT_WIDTH. */
size_t pms_sink_width(const struct pms_sink *sink);

/* What is left for a name on a line that needs `taken` columns besides: SIZE_MAX in a pipe. */
size_t pms_sink_room(const struct pms_sink *sink, size_t taken);

/* Escapes and wraps a paragraph, with `indent` spaces before each line. */
void pms_sink_paragraph(struct pms_sink *sink, const char *paragraph, size_t indent);

/* Escaped, and in a style where the sink has colour. */
void pms_sink_styled(struct pms_sink *sink, enum pms_style style, const char *text);
