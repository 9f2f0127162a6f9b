/* Long names, above all those of C++, made short enough to read. */
#pragma once

#include "base/text.h"

/* In what was appended since `start`, "map<int, string>::find" becomes "map<...>::find". */
void pms_drop_template_arguments(struct pms_text *text, size_t start);

/* Escapes a name for a terminal. To fit, it loses its template arguments, and then its middle. */
void pms_name_text(struct pms_text *out, const char *name, size_t width);

/* Ends a line that is not a row. Among separated values it becomes one cell, so names stay text. */
void pms_end_free_line(struct pms_text *out, size_t start, const char *separator);
