#include "sampling/symbols/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

#include "base/text.h"

struct expansion {
    struct pms_text *text;
    jmp_buf give_up;
};

/* A short name can stand for gigabytes, and libiberty has no other way to be stopped. */
static void append_piece(const char *piece, size_t size, void *context)
{
    struct expansion *expansion = context;
    pms_text_append(expansion->text, piece, size);
    if (expansion->text->length > PMS_LONGEST_DEMANGLED_NAME || expansion->text->failed)
        longjmp(expansion->give_up, 1);
}

/* The callback forms allocate nothing; the others end the process when memory runs out. */
__attribute__((noinline)) static bool expand(const char *name, struct pms_text *text)
{
    struct expansion expansion = {text};
    if (setjmp(expansion.give_up))
        return false;
    /* Rust comes first, because its older names are also valid C++ names. */
    if (rust_demangle_callback(name, DMGL_NO_OPTS, append_piece, &expansion))
        return true;
    text->length = 0;
    return cplus_demangle_v3_callback(name, DMGL_NO_OPTS, append_piece, &expansion);
}

const char *pms_demangle(struct pms_arena *arena, const char *name)
{
    if (name[0] != '_')
        return name;
    PMS_SCOPED(pms_text_release) struct pms_text text = {0};
    bool expanded = expand(name, &text);
    if (text.failed)
        return NULL;
    return expanded && text.length ? pms_arena_strndup(arena, text.bytes, text.length) : name;
}
