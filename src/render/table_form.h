/* What table.c needs of each way to draw a table. */
#pragma once

#include "render/table.h"

struct pms_table_form {
    /* Text that is the product's `own` ASCII needs no escaping. */
    void (*cell)(struct pms_table *table, struct pms_table_column *column, const char *text,
                 size_t length, bool own);
    void (*end_row)(struct pms_table *table);
    void (*begin)(struct pms_table *table);
    void (*end)(struct pms_table *table); /* or NULL */
};

extern const struct pms_table_form pms_table_as_text, pms_table_as_widths, pms_table_as_csv,
    pms_table_as_json, pms_table_as_html, pms_table_as_markdown;

/* Separates a CSV cell from the one before, and returns where to write it. */
static inline struct pms_text *pms_csv_next_cell(struct pms_table *table)
{
    struct pms_text *out = &table->sink->text;
    if (table->drawn && table->separator)
        pms_text_add(out, table->separator);
    else if (table->drawn)
        pms_text_char(out, ',');
    return out;
}

/* Draws the titles, or for programs the keys, as a row. */
void pms_table_titles(struct pms_table *table);
