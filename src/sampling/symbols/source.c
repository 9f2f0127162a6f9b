/* Source lines and inlined frames. A unit is indexed once, so each address costs a search. */
#include <dwarf.h>

#include "sampling/symbols/debug_info.h"
#include "sampling/symbols/demangle.h"
#include "sampling/symbols/optional.h"

static bool may_hold_code(int tag)
{
    return tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine ||
           tag == DW_TAG_lexical_block || tag == DW_TAG_namespace || tag == DW_TAG_module ||
           tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static struct pms_error *index_scopes(struct pms_compile_unit *unit, Dwarf_Die *parent,
                                      size_t caller, unsigned depth)
{
    Dwarf_Die entry;
    for (bool more = pms_first_child(parent, depth, &entry); more; more = pms_next_child(&entry)) {
        int tag = dwarf_tag(&entry);
        if (!may_hold_code(tag) ||
            (tag == DW_TAG_subprogram && dwarf_hasattr(&entry, DW_AT_declaration)))
            continue;
        size_t scope = caller;
        if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) {
            scope = unit->scopes.count;
            PMS_TRY(pms_vector_push(
                &unit->scopes,
                (struct pms_code_scope){entry, tag == DW_TAG_subprogram ? PMS_NONE : caller}));
            PMS_TRY(pms_spans_add(&unit->spans, &entry, scope));
        }
        PMS_TRY(index_scopes(unit, &entry, scope, depth + 1));
    }
    return NULL;
}

static struct pms_error *name_scope(struct pms_object *object, struct pms_code_scope *scope)
{
    static const unsigned attributes[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    for (size_t i = 0; i < PMS_LENGTH(attributes) && !scope->name; i++) {
        Dwarf_Attribute found;
        scope->name = dwarf_formstring(dwarf_attr_integrate(&scope->entry, attributes[i], &found));
        if (scope->name && !object->symbols->options.keep_mangled)
            scope->name = PMS_NEED(pms_demangle(&object->arena, scope->name));
    }
    return NULL;
}

static struct pms_source_frame line_at(struct pms_compile_unit *unit, uint64_t address)
{
    Dwarf_Line *line = dwarf_getsrc_die(&unit->entry, address);
    int number;
    if (dwarf_lineno(line, &number) != 0)
        return (struct pms_source_frame){0};
    return (struct pms_source_frame){.file = dwarf_linesrc(line, NULL, NULL), .line = number};
}

static struct pms_source_frame call_site(struct pms_compile_unit *unit, Dwarf_Die *inlined)
{
    Dwarf_Attribute found;
    Dwarf_Word file, line;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &found), &file) != 0 ||
        dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &found), &line) != 0 ||
        dwarf_getsrcfiles(&unit->entry, &files, NULL) != 0)
        return (struct pms_source_frame){0};
    return (struct pms_source_frame){.file = dwarf_filesrc(files, file, NULL, NULL), .line = line};
}

static struct pms_error *find_source(struct pms_object *object, struct pms_compile_unit *unit,
                                     uint64_t address, bool lines, struct pms_source_frames *source)
{
    if (!unit->indexed) {
        unit->indexed = true;
        Dwarf_Die contents = pms_unit_contents(unit);
        struct pms_error *error = index_scopes(unit, &contents, PMS_NONE, 0);
        pms_spans_sort(&unit->spans);
        PMS_TRY(error);
    }
    struct pms_source_frame frames[PMS_DEEPEST_ENTRY + 1];
    frames[0] = lines ? line_at(unit, address) : (struct pms_source_frame){0};
    size_t count = 0;
    for (size_t at = pms_spans_owner(&unit->spans, address); at != PMS_NONE;) {
        struct pms_code_scope *scope = &unit->scopes.items[at];
        PMS_TRY(name_scope(object, scope));
        frames[count++].function = scope->name;
        at = scope->caller;
        if (at != PMS_NONE)
            frames[count] = lines ? call_site(unit, &scope->entry) : (struct pms_source_frame){0};
    }
    if (!count && frames[0].file) /* assembly has lines and no functions */
        count = 1;
    source->items = PMS_NEED(pms_arena_copy(&object->arena, frames, count, sizeof(*frames)));
    source->count = count;
    return NULL;
}

static struct pms_error *recall_source(struct pms_object *object, uint64_t offset, bool lines,
                                       struct pms_source_frames *source)
{
    *source = (struct pms_source_frames){0};
    struct pms_debug_info *info;
    PMS_TRY(pms_object_debug_info(object, &info));
    if (!info->dwarf || offset > info->last_offset)
        return NULL;
    size_t remembered = pms_map_get(&info->source_by_offset[lines], offset);
    if (remembered != PMS_NONE) {
        *source = info->sources.items[remembered];
        return NULL;
    }
    if (lines)
        PMS_TRY(pms_sections_unpack_lines(&info->packed));
    uint64_t address = offset - info->slide;
    bool known = true;
    if (object->kind != PMS_OBJECT_KERNEL && object->kind != PMS_OBJECT_MODULE)
        PMS_TRY(pms_object_translate(object, offset, &address, &known));
    size_t unit = known ? pms_spans_owner(&info->unit_spans, address) : PMS_NONE;
    if (unit != PMS_NONE)
        PMS_TRY_READING(object->path,
                        find_source(object, &info->units.items[unit], address, lines, source));
    PMS_TRY(pms_vector_push(&info->sources, *source));
    return pms_map_put(&info->source_by_offset[lines], offset, info->sources.count - 1);
}

struct pms_error *pms_object_source(struct pms_object *object, uint64_t offset,
                                    struct pms_source_frames *source)
{
    return recall_source(object, offset, true, source);
}

struct pms_error *pms_object_functions(struct pms_object *object, uint64_t offset,
                                       struct pms_source_frames *source)
{
    return recall_source(object, offset, false, source);
}
