/* Long names made short enough to read. Each function changes what was appended since `start`. */
#pragma once

#include "base/text.h"

/*
 * Keeps the function. Until the name fits it loses its folders, its template arguments, its
 * parameters, its packages, what follows the function, its class, and at last its middle.
 */
void pms_shorten_name(struct pms_text *text, size_t start, size_t width);

/* For a sentence or a command line, which loses its end. */
void pms_shorten_words(struct pms_text *text, size_t start, size_t width);

/*
 * Without regard to a width: drops the folders, template arguments, parameters and packages.
 * Returns the offset at which the function then begins.
 */
size_t pms_abbreviate_name(struct pms_text *text, size_t start);
