/* The cells of memory reports. Numbers stand at the right of their width, after a space or more. */
#pragma once

#include "render/sink.h"

/* "-" for what is not a number. */
void pms_column_number(struct pms_text *out, double value, unsigned decimals, size_t width);
void pms_column_percent(struct pms_text *out, double fraction, size_t width);

/* Two spaces, then text that is escaped, and cut or padded to the width. */
void pms_column_text(struct pms_text *out, const char *text, size_t width);

/*
 * Ends the line with two spaces and a name, which is then emptied. A name that would pass the last
 * column goes on a line of its own, and if need be loses its middle, unless `whole`.
 */
void pms_column_last(struct pms_text *out, struct pms_text *name, bool whole);

/* Appends `text` as a wrapped paragraph, and empties it. */
void pms_paragraph(struct pms_text *out, struct pms_text *text, size_t indent);

/* "1 load", "2,000 loads". */
void pms_counted(struct pms_text *out, uint64_t count, const char *noun);

/* Each starts with a comma. What is not a number, and NULL, are empty. */
void pms_cell_number(struct pms_text *out, double value);
void pms_csv_text(struct pms_text *out, const char *text);

/* The string so far, valid until the next append; empties `text`, and passes its failure on. */
const char *pms_text_hand_over(struct pms_text *text, struct pms_text *out);

/* An empty line, then a title in bold. */
void pms_heading(struct pms_sink *sink, const char *title);
