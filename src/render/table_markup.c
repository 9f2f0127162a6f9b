/* Tables as HTML and as Markdown. */
#include "render/escape.h"
#include "render/table_form.h"

static bool stands_out(enum pms_style style)
{
    return style != PMS_PLAIN && style != PMS_DIM;
}

static const char *html_class(const struct pms_table_column *column)
{
    return column->flags & PMS_COLUMN_RIGHT ? " class=\"number\"" : "";
}

static void html_cell(struct pms_table *table, struct pms_table_column *column, const char *text,
                      size_t length, bool own)
{
    struct pms_text *out = &table->sink->text;
    bool code = column->flags & PMS_COLUMN_NAME, strong = stands_out(table->cell.style);
    (void)length, (void)own;
    pms_text_printf(out, "%s<td%s>%s%s", table->drawn ? "" : "<tr>", html_class(column),
                    strong ? "<strong>" : "", code ? "<code>" : "");
    pms_escape_html(out, table->cell.lead ?: "");
    pms_escape_html(out, text);
    pms_text_printf(out, "%s%s</td>", code ? "</code>" : "", strong ? "</strong>" : "");
}

static void html_end_row(struct pms_table *table)
{
    pms_text_add(&table->sink->text, table->drawn ? "</tr>\n" : "");
}

static void html_begin(struct pms_table *table)
{
    struct pms_text *out = &table->sink->text;
    pms_text_printf(out, "<table class=\"%s\"><thead><tr>", table->name ?: "");
    PMS_FOR_EACH (column, &table->columns) {
        if (column->hidden || table->untitled)
            continue;
        pms_text_printf(out, "<th%s>", html_class(column));
        pms_escape_html(out, column->title);
    }
    pms_text_add(out, "</tr></thead>\n<tbody>\n");
}

static void html_end(struct pms_table *table)
{
    pms_text_add(&table->sink->text, "</tbody></table>");
}

const struct pms_table_form pms_table_as_html = {html_cell, html_end_row, html_begin, html_end};

static void markdown_cell(struct pms_table *table, struct pms_table_column *column,
                          const char *text, size_t length, bool own)
{
    struct pms_text *out = &table->sink->text;
    const char *bold = length && stands_out(table->cell.style) ? "**" : "";
    (void)column;
    pms_text_printf(out, "%s %s", table->drawn ? "" : "|", bold);
    pms_escape_markdown(out, table->cell.lead ?: "");
    (own ? pms_text_add : pms_escape_markdown)(out, text);
    pms_text_printf(out, "%s |", bold);
}

static void markdown_end_row(struct pms_table *table)
{
    pms_text_char(&table->sink->text, '\n');
}

static void markdown_begin(struct pms_table *table)
{
    pms_table_titles(table);
    PMS_FOR_EACH (column, &table->columns)
        if (!column->hidden)
            pms_text_add(&table->sink->text, column->flags & PMS_COLUMN_RIGHT ? "|---:" : "|---");
    pms_text_add(&table->sink->text, "|\n");
}

const struct pms_table_form pms_table_as_markdown = {markdown_cell, markdown_end_row,
                                                     markdown_begin};
