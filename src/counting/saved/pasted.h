/* Undoes what terminals, mail, tickets and logs do to a line of text. */
#pragma once

#include "base/text.h"

/* The length of the marks with which mail quotes a line: "> > ". */
size_t pms_pasted_quoting(const char *line);

/*
 * Appends the line without colours, with plain spaces for the other kinds, and with ASCII marks
 * between digits.
 */
void pms_pasted_clean(const char *line, size_t length, struct pms_text *out);

/*
 * The length of the margin that a comment or a log put before the line, or 0 if it has none.
 * `margin` is that of another line, whose digits, such as those of a time, may differ.
 */
size_t pms_pasted_margin(const char *line, const char *margin);
