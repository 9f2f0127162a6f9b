/* The sampled address or the call chain as text, which is put together once for each frame. */
#pragma once

#include "views/profile/frames.h"

/* For the events that show the same fields. It must not move once started. */
struct pms_code_printer {
    uint32_t fields;
    struct pms_frames frames;
    PMS_VECTOR(struct pms_frame_line) lines;
    struct pms_text text;
};

void pms_code_printer_start(struct pms_code_printer *printer, struct pms_stream *stream,
                            uint32_t fields, struct pms_frame_options options);
void pms_code_printer_release(struct pms_code_printer *printer);

/* Continues the sample's line. */
PMS_MUST_USE struct pms_error *pms_print_address(struct pms_code_printer *printer,
                                                 const struct pms_sample *sample,
                                                 struct pms_text *out);

/* Ends the sample's line, and adds one for each frame. */
PMS_MUST_USE struct pms_error *pms_print_chain(struct pms_code_printer *printer,
                                               const struct pms_sample *sample,
                                               struct pms_text *out);
