/*
 * Text from outside (names of processes, symbols, events and files) on its way into another
 * language, where it must stay text. Bytes that are not UTF-8 become U+FFFD or \xNN.
 */
#pragma once

#include "render/width.h"

/* Control characters become \xNN, so that they cannot move the cursor or start a line. */
void pms_escape_terminal(struct pms_text *out, const char *string);

/* The same, cut to `width` columns with "..." at the end. */
void pms_escape_terminal_cut(struct pms_text *out, const char *string, size_t width);

/* A quoted JSON string. It is also safe inside an HTML <script> element. */
void pms_escape_json(struct pms_text *out, const char *string);

/* For the content of an element or of a quoted attribute. */
void pms_escape_html(struct pms_text *out, const char *string);

/* One cell, quoted where it must be. What a spreadsheet would run as a formula gets a ' before. */
void pms_escape_csv(struct pms_text *out, const char *string, const char *separator);

/* A quoted Prometheus label value. */
void pms_escape_label(struct pms_text *out, const char *string);

/* For a cell of a Markdown table. */
void pms_escape_markdown(struct pms_text *out, const char *string);

/* One word of a shell command, quoted where it must be. */
void pms_escape_shell(struct pms_text *out, const char *string);

/*
 * Breaks a paragraph at spaces to end by column `width`, and escapes it for a terminal. The line
 * is taken to stand at column `indent`, where further lines start too. Ends with a newline.
 */
void pms_escape_paragraph(struct pms_text *out, const char *string, size_t indent, size_t width);
