/* The source and assembly of the hot functions. Their samples travel as cells, like all others. */
#include "views/annotate/annotation.h"
#include "views/page/state.h"

enum { MOST_FUNCTIONS = 40, MOST_ROWS = 50000, LINES_AROUND = 10, LONGEST_LINE = 400 };
#define LEAST_SHARE 0.002

static struct pms_error *gather_hits(const struct pms_profile_page *page, struct pms_hits *hits)
{
    const struct pms_cells *cells = &page->addresses;
    PMS_FREED struct pms_sample_tally *sums =
        PMS_NEED(calloc(cells->series.count + 1, sizeof(*sums)));
    /* Running time with a borrowed stack has neither samples nor a period. */
    PMS_FOR_EACH (cell, &cells->cells) {
        uint32_t event = page->rows.items[cells->series.items[cell->series].row].event;
        uint64_t weight = event == page->timed_event ? cell->wall_ns : cell->period;
        pms_sample_tally_add(&sums[cell->series],
                             (struct pms_sample_tally){PMS_MAX(cell->samples, 1), weight});
    }
    PMS_FOR_EACH (series, &cells->series)
        PMS_TRY(pms_hits_add_tally(hits, series->key, page->rows.items[series->row].event,
                                   sums[series - cells->series.items]));
    return NULL;
}

static void add_rows(struct pms_profile_page *page, const struct pms_annotation *annotation,
                     struct pms_json *json)
{
    pms_json_begin_array(json, "rows");
    PMS_FOR_EACH (row, &annotation->rows) {
        bool instruction = row->kind == PMS_ROW_INSTRUCTION;
        *(instruction ? &page->has_assembly : &page->has_source) |= *row->text != '\0';
        pms_json_begin_object(json, NULL);
        pms_json_string(json, "text", row->text);
        pms_json_unsigned(json, "depth", row->depth);
        if (instruction)
            pms_json_hex(json, "address", row->address);
        if (row->file) {
            pms_json_string(json, "file", row->file);
            pms_json_unsigned(json, "line", row->line);
        }
        if (row->callee)
            pms_json_string(json, "callee", row->callee);
        if (row->target_name)
            pms_json_string(json, "names", row->target_name);
        if (instruction && row->target_row != PMS_NONE)
            pms_json_unsigned(json, "target", row->target_row);
        if (row->cold)
            pms_json_bool(json, "cold", true);
        pms_json_end_object(json);
    }
    pms_json_end_array(json);
}

static int by_place(const void *left, const void *right)
{
    const struct pms_annotated_line *a = left, *b = right;
    return strcmp(a->file, b->file) ?: PMS_COMPARE(a->line, b->line);
}

static void add_line(const struct pms_annotated_line *near, unsigned number,
                     struct pms_text *scratch, struct pms_json *json)
{
    scratch->length = 0;
    if (near->source) {
        struct pms_cursor line = pms_source_file_line(near->source, number);
        pms_text_append(scratch, line.at, PMS_MIN(line.left, (size_t)LONGEST_LINE));
    }
    pms_json_begin_object(json, NULL);
    pms_json_string(json, "file", near->file);
    pms_json_unsigned(json, "line", number);
    pms_json_string(json, "text", pms_text_string(scratch));
    if (number == near->line)
        pms_json_bool(json, "sampled", true);
    pms_json_end_object(json);
}

/* Those with samples and those around them, in the order of their files. */
static struct pms_error *add_lines(struct pms_annotation *annotation, struct pms_json *json)
{
    PMS_SCOPED(pms_text_release) struct pms_text scratch = {0};
    pms_vector_sort(&annotation->lines, by_place);
    pms_json_begin_array(json, "lines");
    uint64_t next = 0; /* the first line of this file that is not yet listed */
    PMS_FOR_EACH (line, &annotation->lines) {
        uint64_t first = line->line, last = line->line;
        if (line->source && first && first <= line->source->line_count) {
            first -= PMS_MIN(first - 1, (uint64_t)LINES_AROUND);
            last = PMS_MIN(last + LINES_AROUND, line->source->line_count);
        }
        bool goes_on =
            line < pms_vector_last(&annotation->lines) && pms_equal(line[1].file, line->file);
        for (next = PMS_MAX(next, first); next <= last && (!goes_on || next < line[1].line); next++)
            add_line(line, (unsigned)next, &scratch, json);
        next = goes_on ? next : 0;
    }
    pms_json_end_array(json);
    return pms_text_check(&scratch);
}

/* The last row at or before an address, which is an instruction. There must be a row. */
static size_t row_at(const struct pms_annotation *annotation, uint64_t address)
{
    size_t low = 0, high = annotation->rows.count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(annotation->rows.items[middle].address <= address ? &low : &high) = middle;
    }
    return low;
}

/* Each sampled location's row, counted through all the functions. */
struct row_numbers {
    struct pms_numbers of_location;
    size_t listed;
};

static struct pms_error *add_function(struct pms_profile_page *page, const struct pms_hits *hits,
                                      uint32_t function, struct row_numbers *rows,
                                      struct pms_json *json)
{
    PMS_OWNED(pms_annotation_free) struct pms_annotation *annotation = NULL;
    PMS_TRY(
        pms_annotation_new(page->stream, hits, function, page->options.annotation, &annotation));
    if (!pms_annotation_says_something(annotation) || !annotation->rows.count ||
        (rows->listed && rows->listed + annotation->rows.count > MOST_ROWS))
        return NULL;
    const struct pms_stream_tables *tables = pms_stream_tables(page->stream);
    uint64_t shift = annotation->address - tables->functions.items[function].start;
    uint32_t some_location = 0, label;
    for (uint32_t location = 0; location < rows->of_location.count; location++) {
        struct pms_location at = tables->locations.items[location];
        if (at.function != function)
            continue;
        rows->of_location.items[location] =
            (uint32_t)(rows->listed + row_at(annotation, at.offset + shift));
        some_location = location;
    }
    PMS_TRY(pms_paths_label_at(&page->paths, some_location, &label));
    pms_json_begin_object(json, NULL);
    pms_json_unsigned(json, "label", label);
    pms_json_unsigned(json, "first", rows->listed);
    pms_json_begin_array(json, "notes");
    PMS_FOR_EACH (note, &annotation->notes)
        pms_json_string(json, NULL, *note);
    pms_json_end_array(json);
    add_rows(page, annotation, json);
    PMS_TRY(add_lines(annotation, json));
    pms_json_end_object(json);
    rows->listed += annotation->rows.count;
    return NULL;
}

struct pms_error *pms_profile_page_code_json(struct pms_profile_page *page, struct pms_json *json)
{
    if (page->options.no_source)
        return NULL;
    PMS_OWNED(pms_hits_free) struct pms_hits *hits = NULL;
    PMS_SCOPED(pms_vector_release) struct pms_hit_functions hot = {0};
    PMS_SCOPED(pms_vector_release) struct row_numbers rows = {0};
    PMS_TRY(pms_hits_new(page->stream, &hits));
    PMS_TRY(gather_hits(page, hits));
    PMS_TRY(pms_hits_functions(hits, &hot));
    PMS_TRY(pms_vector_resize(&rows.of_location, pms_stream_tables(page->stream)->locations.count));
    PMS_FOR_EACH (row, &rows.of_location)
        *row = PMS_NO_KEY;
    pms_json_begin_array(json, "code");
    hot.count = PMS_MIN(hot.count, (size_t)MOST_FUNCTIONS);
    PMS_FOR_EACH (each, &hot)
        if (each->share >= LEAST_SHARE)
            PMS_TRY(add_function(page, hits, each->function, &rows, json));
    pms_json_end_array(json);
    pms_cells_rekey(&page->addresses, rows.of_location.items);
    return NULL;
}
