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

static void append_character(struct pms_text *text, unsigned long code)
{
    int further = (code > 0x7f) + (code > 0x7ff) + (code > 0xffff);
    pms_text_char(text, (char)((further ? 0xff80 >> further : 0) | code >> 6 * further));
    while (further--)
        pms_text_char(text, (char)(0x80 | (code >> 6 * further & 0x3f)));
}

/* Returns what follows the escape at `at`, or NULL if none is there. */
static const char *decode_rust_escape(const char *at, struct pms_text *text)
{
    static const char *const escapes[][2] = {{"..", "::"},  {"$SP$", "@"}, {"$BP$", "*"},
                                             {"$RF$", "&"}, {"$LT$", "<"}, {"$GT$", ">"},
                                             {"$LP$", "("}, {"$RP$", ")"}, {"$C$", ","}};
    for (size_t i = 0; i < PMS_LENGTH(escapes); i++) {
        if (pms_starts_with(at, escapes[i][0])) {
            pms_text_add(text, escapes[i][1]);
            return at + strlen(escapes[i][0]);
        }
    }
    size_t digits = pms_starts_with(at, "$u") ? strspn(at + 2, "0123456789abcdef") : 0;
    unsigned long code = digits && at[2 + digits] == '$' ? strtoul(at + 2, NULL, 16) : 0;
    if (code < ' ' || code > 0x10ffff)
        return NULL;
    append_character(text, code);
    return at + digits + 3;
}

/* libiberty leaves the rest of an identifier as it is from the first letter outside ASCII. */
static void finish_rust_escapes(struct pms_text *text)
{
    if (!strchr(pms_text_string(text), '$'))
        return;
    PMS_SCOPED(pms_text_release) struct pms_text escaped = *text;
    *text = (struct pms_text){.failed = escaped.failed};
    for (const char *at = escaped.bytes, *next; *at; at = next ?: at + 1)
        if (!(next = decode_rust_escape(at, text)))
            pms_text_char(text, *at);
}

/* The callback forms allocate nothing; the others end the process when memory runs out. */
__attribute__((noinline)) static bool expand(const char *name, int options, struct pms_text *text)
{
    struct expansion expansion = {text};
    if (setjmp(expansion.give_up))
        return false;
    /* Rust comes first, because its older names are also valid C++ names. */
    if (rust_demangle_callback(name, DMGL_NO_OPTS, append_piece, &expansion)) {
        finish_rust_escapes(text);
        return true;
    }
    text->length = 0;
    return cplus_demangle_v3_callback(name, options, append_piece, &expansion);
}

static const char *demangle(struct pms_arena *arena, const char *name, int options)
{
    if (name[0] != '_')
        return name;
    PMS_SCOPED(pms_text_release) struct pms_text text = {0};
    bool expanded = expand(name, options, &text);
    if (text.failed)
        return NULL;
    return expanded && text.length ? pms_arena_strndup(arena, text.bytes, text.length) : name;
}

const char *pms_demangle(struct pms_arena *arena, const char *name)
{
    return demangle(arena, name, DMGL_NO_OPTS);
}

const char *pms_demangle_with_parameters(struct pms_arena *arena, const char *name)
{
    const char *bare = pms_arena_strndup(arena, name, strcspn(name, ".@"));
    return bare ? demangle(arena, bare, DMGL_PARAMS | DMGL_RET_DROP) : NULL;
}

bool pms_is_rust_name(const char *name)
{
    enum { HASH_DIGITS = 16 };
    for (const char *at = name; (at = strstr(at, "17h")); at++)
        if (strspn(at + 3, "0123456789abcdef") == HASH_DIGITS && at[3 + HASH_DIGITS] == 'E')
            return true;
    return false;
}
