#include "views/script/code.h"

#include "views/script/columns.h"
#include "views/script/names.h"

/* One character, the address column, and the names. */
struct pms_frame_line {
    uint64_t ip; /* that the column holds; other processes map the frame elsewhere */
    size_t start;
    uint32_t length;
    uint32_t gap; /* where a shared frame takes the offset into its function; or 0 */
};

static struct pms_error *add_source(struct pms_text *out, const struct pms_frame *frame)
{
    if (!frame->dso.object)
        return NULL;
    pms_text_add(out, "\n  ");
    pms_escape_terminal(out, frame->file ?: frame->dso.name);
    if (frame->file) {
        pms_text_char(out, ':');
        pms_text_unsigned(out, frame->line);
        return NULL;
    }
    uint64_t address;
    PMS_TRY(pms_object_address(frame->dso.object, frame->at.offset, &address));
    pms_text_char(out, '[');
    pms_text_hex(out, address);
    pms_text_char(out, ']');
    return NULL;
}

static struct pms_error *compose_line(void *context, const struct pms_frame *frame, uint32_t *id)
{
    struct pms_code_printer *printer = context;
    struct pms_text *text = &printer->text;
    size_t start = text->length;
    pms_text_char(text, frame->in_chain ? '\t' : ' ');
    pms_add_hex_column(text, 0);
    size_t gap = 0;
    if (printer->fields & PMS_FIELD_SYM) {
        bool with_offset = printer->fields & PMS_FIELD_SYMOFF && frame->function;
        pms_text_char(text, ' ');
        pms_script_symbol(text, frame, with_offset && !frame->shared);
        gap = with_offset && frame->shared ? text->length - start : 0;
    }
    if (!frame->inlined)
        pms_script_dso(text, frame, printer->fields);
    if (printer->fields & PMS_FIELD_SRCLINE)
        PMS_TRY(add_source(text, frame));
    if (frame->inlined)
        pms_text_add(text, " (inlined)");
    if (frame->in_chain)
        pms_text_char(text, '\n');
    PMS_TRY(pms_text_check(text));
    *id = (uint32_t)printer->lines.count;
    return pms_vector_push(
        &printer->lines,
        (struct pms_frame_line){0, start, (uint32_t)(text->length - start), (uint32_t)gap});
}

void pms_code_printer_start(struct pms_code_printer *printer, struct pms_stream *stream,
                            uint32_t fields, struct pms_frame_options options)
{
    /* Callers have few addresses, which are worth a line each. Samples have too many. */
    options.return_offsets = options.merge_unnamed = true;
    options.offsets = fields & PMS_FIELD_DSOFF;
    options.lines = fields & PMS_FIELD_SRCLINE;
    *printer = (struct pms_code_printer){fields, {stream, options, compose_line, printer}};
}

void pms_code_printer_release(struct pms_code_printer *printer)
{
    pms_frames_release(&printer->frames);
    pms_vector_release(&printer->lines);
    pms_text_release(&printer->text);
}

static inline void add_line(struct pms_code_printer *printer, uint32_t id, uint32_t location,
                            uint64_t ip, struct pms_text *out)
{
    struct pms_frame_line *line = &printer->lines.items[id];
    char *text = printer->text.bytes + line->start;
    if (line->ip != ip) {
        pms_write_hex_column(text + 1, ip);
        line->ip = ip;
    }
    if (line->gap) {
        pms_text_append(out, text, line->gap);
        pms_add_offset(out, pms_frame_at(printer->frames.stream, location).into);
    }
    pms_text_append(out, text + line->gap, line->length - line->gap);
}

static void expect(const struct pms_code_printer *printer, const struct pms_sample *sample)
{
    pms_frames_expect(&printer->frames, sample);
    pms_prefetch(&pms_stream_tables(printer->frames.stream)->locations.items[sample->coming]);
}

struct pms_error *pms_print_address(struct pms_code_printer *printer,
                                    const struct pms_sample *sample, struct pms_text *out)
{
    uint32_t id;
    expect(printer, sample);
    PMS_TRY(pms_frames_site(&printer->frames, sample->location, PMS_SAMPLED, &id));
    add_line(printer, id, sample->location, sample->ip, out);
    return NULL;
}

struct pms_error *pms_print_chain(struct pms_code_printer *printer, const struct pms_sample *sample,
                                  struct pms_text *out)
{
    struct pms_frames *frames = &printer->frames;
    const uint64_t *ips = sample->depth ? sample->frame_ips : &sample->ip;
    const uint32_t *locations = sample->depth ? sample->frames : &sample->location;
    expect(printer, sample);
    PMS_TRY(pms_frames_chain(frames, sample->event, locations, PMS_MAX(sample->depth, 1)));
    pms_text_char(out, '\n');
    for (size_t i = 0; i < frames->chain.count; i++) {
        struct pms_frame_run site = pms_site_frames(frames, &frames->chain.items[i]);
        for (size_t level = 0; level < site.count; level++)
            add_line(printer, site.items[level], locations[i], ips[i], out);
    }
    return NULL;
}
