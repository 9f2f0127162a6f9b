#include "script/code.h"

#include "script/columns.h"
#include "script/names.h"

/* One character, the address column, and the names. */
struct pms_frame_line {
    uint64_t ip; /* that the column holds; other processes map the frame elsewhere */
    size_t start, length;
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
    if (printer->fields & PMS_FIELD_SYM) {
        pms_text_char(text, ' ');
        pms_script_symbol(text, frame, printer->fields & PMS_FIELD_SYMOFF);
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
    return pms_vector_push(&printer->lines,
                           (struct pms_frame_line){0, start, text->length - start});
}

void pms_code_printer_start(struct pms_code_printer *printer, struct pms_stream *stream,
                            uint32_t fields, struct pms_frame_options options)
{
    options.offsets = true;
    options.lines = fields & PMS_FIELD_SRCLINE;
    *printer = (struct pms_code_printer){fields, {stream, options, compose_line, printer}};
}

void pms_code_printer_release(struct pms_code_printer *printer)
{
    pms_frames_release(&printer->frames);
    pms_vector_release(&printer->lines);
    pms_text_release(&printer->text);
}

static inline void add_line(struct pms_code_printer *printer, uint32_t id, uint64_t ip,
                            struct pms_text *out)
{
    struct pms_frame_line *line = &printer->lines.items[id];
    char *text = printer->text.bytes + line->start;
    if (line->ip != ip) {
        pms_write_hex_column(text + 1, ip);
        line->ip = ip;
    }
    pms_text_append(out, text, line->length);
}

struct pms_error *pms_print_address(struct pms_code_printer *printer,
                                    const struct pms_sample *sample, struct pms_text *out)
{
    uint32_t id;
    PMS_TRY(pms_frames_site(&printer->frames, sample->location, PMS_SAMPLED, &id));
    add_line(printer, id, sample->ip, out);
    return NULL;
}

struct pms_error *pms_print_chain(struct pms_code_printer *printer, const struct pms_sample *sample,
                                  struct pms_text *out)
{
    struct pms_frames *frames = &printer->frames;
    const uint64_t *ips = sample->depth ? sample->frame_ips : &sample->ip;
    PMS_TRY(pms_frames_chain(frames, sample->event,
                             sample->depth ? sample->frames : &sample->location,
                             PMS_MAX(sample->depth, 1)));
    pms_text_char(out, '\n');
    for (size_t i = 0; i < frames->chain.count; i++) {
        struct pms_site site = pms_site_frames(frames, &frames->chain.items[i]);
        for (size_t level = 0; level < site.count; level++)
            add_line(printer, site.items[level], ips[i], out);
    }
    return NULL;
}
