#include "symbols/demangle.h"

#include <libiberty/demangle.h>

#include "base/text.h"

static void append_piece(const char *piece, size_t size, void *context)
{
    struct pms_text *text = context;
    if (text->length <= PMS_LONGEST_DEMANGLED_NAME)
        pms_text_append(text, piece, size);
}

/* The callback forms allocate nothing; the others end the process when memory runs out. */
const char *pms_demangle(struct pms_arena *arena, const char *name)
{
    if (name[0] != '_')
        return name;
    PMS_SCOPED(pms_text_release) struct pms_text text = {0};
    /* Rust comes first, because its older names are also valid C++ names. */
    if (!rust_demangle_callback(name, DMGL_NO_OPTS, append_piece, &text)) {
        text.length = 0;
        if (!cplus_demangle_v3_callback(name, DMGL_NO_OPTS, append_piece, &text))
            return name;
    }
    if (text.failed)
        return NULL;
    if (!text.length || text.length > PMS_LONGEST_DEMANGLED_NAME)
        return name;
    return pms_arena_strndup(arena, text.bytes, text.length);
}
