/* How many columns text takes in a terminal: two for a wide character, none for an accent. */
#pragma once

#include "base/text.h"

/* Walks from `*at` towards `end`, over at most `most` columns, and returns how many. */
size_t pms_text_advance(struct pms_text *text, size_t *at, size_t end, size_t most);

/* Of what was appended since `start`. */
static inline size_t pms_text_width(struct pms_text *text, size_t start)
{
    return pms_text_advance(text, &start, text->length, SIZE_MAX);
}

/* Pads what was appended since `start` with spaces. Columns are the business of render/table.h. */
void pms_text_align_left(struct pms_text *text, size_t start, size_t width);
void pms_text_align_right(struct pms_text *text, size_t start, size_t width);
