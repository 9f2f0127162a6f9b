/* The sentences and headings of memory reports. */
#pragma once

#include "render/table.h"

/* How their tables show numbers, and the name that ends a row. */
enum {
    PMS_MEMORY_NUMBER = PMS_COLUMN_RIGHT | PMS_COLUMN_GROUPED,
    PMS_MEMORY_SHARE = PMS_COLUMN_RIGHT | PMS_COLUMN_PERCENT,
    PMS_MEMORY_LAST_NAME = PMS_COLUMN_NAME | PMS_COLUMN_WRAPS,
    PMS_MEMORY_HANG = 10,
};

/* Appends `text` as a wrapped paragraph, and empties it. */
void pms_paragraph(struct pms_sink *sink, struct pms_text *text, size_t indent);

/* "1 load", "2,000 loads". */
void pms_counted(struct pms_text *out, uint64_t count, const char *noun);

/* In CSV a whole number has no decimals, and any other has four. */
void pms_memory_cell(struct pms_table *table, double value);

/* The string so far, valid until the next append; empties `text`, and passes its failure on. */
const char *pms_text_hand_over(struct pms_text *text, struct pms_text *out);

/* An empty line, then a title in bold. */
void pms_heading(struct pms_sink *sink, const char *title);
