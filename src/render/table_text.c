/* Tables as aligned text: measuring columns, fitting them to a width, and drawing their cells. */
#include "render/escape.h"
#include "render/plain.h"
#include "render/shorten.h"
#include "render/table_form.h"
#include "render/width.h"

enum {
    SHORTENS = PMS_COLUMN_NAME | PMS_COLUMN_WORDS,
    FLOWS = PMS_COLUMN_WRAPS | PMS_COLUMN_JOINED,
    NARROWEST_NAME = 16,
    LONG_NAME = 48,
    WIDEST_COLUMN = 250, /* so that one huge name does not pad every row */
    NARROWEST_PARAGRAPH = 24,
    PARAGRAPH_INDENT = 8, /* where its own column leaves it less than that */
};

static bool may_shorten(const struct pms_table *table)
{
    return table->sink->terminal && !table->whole;
}

static void widen(struct pms_table *table, struct pms_table_column *column, const char *text,
                  size_t length)
{
    struct pms_text *out = &table->sink->text;
    size_t width = length, start = out->length, widest = column->widest ?: WIDEST_COLUMN;
    if (table->cell.lead || (length && !pms_is_plain(text, length, 0))) {
        pms_text_add(out, table->cell.lead ?: "");
        pms_escape_terminal(out, text);
        width = pms_text_width(out, start);
        out->length = start;
    }
    column->width = PMS_MAX(column->width, PMS_MIN(width, widest));
}

static void measure_cell(struct pms_table *table, struct pms_table_column *column, const char *text,
                         size_t length, bool own)
{
    (void)own;
    if (!(column->flags & (PMS_COLUMN_BREAKS | PMS_COLUMN_PARAGRAPH | FLOWS)))
        widen(table, column, text, length);
}

static void do_nothing(struct pms_table *table)
{
    (void)table;
}

const struct pms_table_form pms_table_as_widths = {measure_cell, do_nothing, do_nothing};

void pms_table_widen(struct pms_table *table, size_t column, const char *text)
{
    size_t length = *text ? strlen(text) : 0;
    if (length > table->columns.items[column].width)
        widen(table, &table->columns.items[column], text, length);
}

static size_t narrowest(const struct pms_table *table, const struct pms_table_column *column)
{
    size_t title = table->untitled ? 0 : strlen(column->title);
    return column->flags & SHORTENS ? PMS_MIN(column->width, PMS_MAX(title, NARROWEST_NAME))
                                    : column->width;
}

static bool takes_room(const struct pms_table_column *column)
{
    return !column->hidden && !(column->flags & FLOWS);
}

/* If even the narrowest table is too wide, only long names are shortened. */
void pms_table_fit(struct pms_table *table, size_t width)
{
    table->page = table->whole ? SIZE_MAX : width;
    size_t used = 0, least = 0;
    PMS_FOR_EACH (column, &table->columns) {
        column->fitted = column->width;
        size_t gap = column->hidden ? 0 : column->gap;
        used += gap + (takes_room(column) ? column->width : 0);
        least += gap + (takes_room(column) ? narrowest(table, column) : 0);
    }
    for (; may_shorten(table) && used > width; used--) {
        struct pms_table_column *widest = NULL;
        PMS_FOR_EACH (column, &table->columns) {
            if (takes_room(column) && column->fitted > narrowest(table, column) &&
                (!widest || column->fitted > widest->fitted))
                widest = column;
        }
        if (!widest || (least > width && widest->fitted <= LONG_NAME))
            return;
        widest->fitted--;
    }
}

size_t pms_table_scroll(struct pms_table *table, size_t first)
{
    struct pms_table_column *columns = table->columns.items;
    size_t page = pms_sink_width(table->sink), end = first;
    size_t used = columns->gap + PMS_MIN(columns->width, page * 2 / 5);
    for (; end < table->columns.count; end++) {
        used += columns[end].title ? columns[end].gap + columns[end].width : 0;
        if (used > page && end > first)
            break;
    }
    for (size_t i = 1; i < table->columns.count; i++)
        columns[i].hidden = !columns[i].title || i < first || i >= end;
    return end;
}

static size_t left_edge(const struct pms_table *table, const struct pms_table_column *column)
{
    size_t edge = column->gap;
    for (const struct pms_table_column *before = table->columns.items; before < column; before++)
        edge += before->hidden ? 0 : before->gap + before->fitted;
    return edge;
}

static void start_line(struct pms_table *table, size_t indent)
{
    pms_text_char(&table->sink->text, '\n');
    table->line = (struct pms_table_line){.owed = indent};
}

static void put_paragraph(struct pms_table *table, struct pms_table_column *column,
                          const char *text)
{
    struct pms_text *out = &table->sink->text;
    size_t indent = left_edge(table, column);
    if (indent + NARROWEST_PARAGRAPH > table->page)
        indent = PARAGRAPH_INDENT;
    if (table->line.ended || table->line.used > indent)
        start_line(table, 0);
    pms_text_repeat(out, ' ', indent - table->line.used);
    pms_escape_paragraph(out, text, indent, table->page);
    out->length -= !out->failed;
    table->line.ended = true;
}

/* Moves what follows the line's wrapping point to a line of its own. */
static void wrap(struct pms_table *table, size_t *start, size_t used)
{
    struct pms_text *out = &table->sink->text;
    struct pms_table_line *line = &table->line;
    size_t padding = line->wrap_end - line->wrap, lead = line->used - line->wrap_used;
    if (line->used + used <= table->page || line->wrap_used <= table->hang)
        return;
    pms_text_splice(out, line->wrap, line->wrap_end, ' ', 1 + table->hang);
    if (out->failed)
        return;
    out->bytes[line->wrap] = '\n';
    *start += 1 + table->hang - padding;
    line->used = table->hang + lead;
    line->wrap_used = 0;
}

/* Folds what cannot be shortened, so that it stays right of the hanging indent. */
static size_t fold(struct pms_table *table, size_t start)
{
    struct pms_text *out = &table->sink->text;
    for (;; start += 1 + table->hang, table->line.used = table->hang) {
        size_t used = pms_text_advance(out, &start, out->length, table->page - table->line.used);
        if (start == out->length)
            return used;
        pms_text_splice(out, start, start, ' ', 1 + table->hang);
        if (out->failed)
            return 0;
        out->bytes[start] = '\n';
    }
}

/* Returns the width that the text has in the end. */
static size_t make_fit(struct pms_table *table, const struct pms_table_column *column, size_t start,
                       size_t name, size_t used)
{
    struct pms_text *out = &table->sink->text;
    size_t room = column->fitted;
    if (column->flags & FLOWS) {
        name -= start;
        wrap(table, &start, PMS_MAX(used, column->flags & PMS_COLUMN_RIGHT ? room : 0));
        name += start;
        room = table->page - PMS_MIN(table->line.used, table->page);
    }
    if (used <= room || !may_shorten(table) || out->failed)
        return used;
    if (!(column->flags & SHORTENS))
        return column->flags & FLOWS && room ? fold(table, start) : used;
    size_t lead = used - pms_text_width(out, name);
    (column->flags & PMS_COLUMN_NAME ? pms_shorten_name : pms_shorten_words)(
        out, name, room > lead + NARROWEST_NAME / 2 ? room - lead : NARROWEST_NAME / 2);
    return pms_text_width(out, start);
}

/* For a cell that needs escaping, a style, a lead or more room. The line stands after its gap. */
static void put_unusual_cell(struct pms_table *table, struct pms_table_column *column,
                             const char *text)
{
    struct pms_text *out = &table->sink->text;
    struct pms_table_line *line = &table->line;
    if (table->cell.style)
        pms_sink_style(table->sink, table->cell.style);
    size_t start = out->length;
    pms_text_add(out, table->cell.lead ?: "");
    size_t name = out->length;
    pms_escape_terminal(out, text);
    size_t length = out->length - start;
    size_t used = make_fit(table, column, start, name, pms_text_width(out, start));
    line->owed = column->fitted - PMS_MIN(used, column->fitted);
    line->ended = column->flags & PMS_COLUMN_BREAKS && used > column->fitted;
    if (column->flags & PMS_COLUMN_RIGHT && line->owed && !out->failed) {
        start = column->flags & FLOWS ? out->length - length : start;
        pms_text_splice(out, start, start, ' ', line->owed);
        used += line->owed;
        line->owed = 0;
    }
    line->used += used;
    if (table->cell.style)
        pms_sink_style(table->sink, PMS_PLAIN);
}

static void put_cell(struct pms_table *table, struct pms_table_column *column, const char *text,
                     size_t length, bool own)
{
    struct pms_text *out = &table->sink->text;
    struct pms_table_line *line = &table->line;
    /* Padding waits for the next text, so that no line ends in spaces. */
    if (!length && !table->cell.lead) {
        line->owed += column->gap + column->fitted;
        return;
    }
    if (column->flags & PMS_COLUMN_PARAGRAPH) {
        put_paragraph(table, column, text);
        return;
    }
    if (line->ended)
        start_line(table, left_edge(table, column) - column->gap);
    if (column->flags & PMS_COLUMN_FOLLOWS)
        line->owed = 0;
    if (column->flags & PMS_COLUMN_WRAPS) {
        line->wrap = out->length;
        line->wrap_end = out->length + line->owed;
        line->wrap_used = line->used + line->owed;
    }
    size_t before = line->owed + column->gap, padded = PMS_MAX(length, column->fitted);
    line->used += before;
    bool fits =
        column->flags & FLOWS ? line->used + padded <= table->page : padded == column->fitted;
    if (!fits || table->cell.lead || (table->cell.style && table->sink->colour) ||
        !(own || pms_is_plain(text, length, 0))) {
        pms_text_repeat(out, ' ', before);
        put_unusual_cell(table, column, text);
        return;
    }
    size_t used = column->flags & PMS_COLUMN_RIGHT ? padded : length;
    line->used += used;
    line->owed = padded - used;
    if (pms_text_reserve(out, before + used)) {
        memset(out->bytes + out->length, ' ', before + used - length);
        out->length += before + used;
        memcpy(out->bytes + out->length - length, text, length);
    }
}

static void end_row(struct pms_table *table)
{
    start_line(table, 0);
}

static void begin(struct pms_table *table)
{
    struct pms_text *out = &table->sink->text;
    pms_table_fit(table, pms_sink_width(table->sink));
    if (table->untitled)
        return;
    size_t titles = out->length;
    pms_table_titles(table);
    if (!table->comment_titles)
        return;
    size_t dots = out->length;
    PMS_FOR_EACH (column, &table->columns) {
        pms_text_repeat(out, ' ', column->hidden ? 0 : column->gap);
        pms_text_repeat(out, '.', column->hidden ? 0 : column->fitted);
    }
    pms_text_char(out, '\n');
    if (!out->failed)
        out->bytes[titles] = out->bytes[dots] = '#';
}

const struct pms_table_form pms_table_as_text = {put_cell, end_row, begin};
