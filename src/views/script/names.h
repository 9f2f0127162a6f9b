/* A symbol and its object, as each of perf's fields with an address spells them. */
#pragma once

#include "render/escape.h"
#include "views/profile/frames.h"
#include "views/script/fields.h"

static inline void pms_script_symbol(struct pms_text *out, const struct pms_frame *frame,
                                     bool with_offset)
{
    pms_escape_terminal(out, frame->function ?: "[unknown]");
    if (frame->function && with_offset)
        pms_add_offset(out, frame->into);
}

/* Appends nothing unless the fields ask for it. */
static inline void pms_script_dso(struct pms_text *out, const struct pms_frame *frame,
                                  uint32_t fields)
{
    if (!(fields & PMS_FIELD_DSO))
        return;
    pms_text_add(out, " (");
    pms_escape_terminal(out, frame->dso.path);
    if (fields & PMS_FIELD_DSOFF && frame->at.dso != PMS_UNKNOWN_ID && !frame->kernel)
        pms_add_offset(out, frame->at.offset);
    pms_text_char(out, ')');
}
