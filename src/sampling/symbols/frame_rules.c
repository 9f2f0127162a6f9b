#include "sampling/symbols/frame_rules.h"

#include <dwarf.h>

#include "sampling/symbols/debug_info.h"
#include "sampling/symbols/optional.h"

enum { X86_64_REGISTERS = 17 };

struct pms_frame_rules {
    Dwarf_CFI *eh_frame;
    unsigned registers;
    struct pms_map by_offset; /* holds the rules' addresses */
};

static struct pms_error *keep_expression(struct pms_arena *arena, const Dwarf_Op *operations,
                                         size_t count, struct pms_recipe *recipe)
{
    recipe->operations = PMS_NEED(pms_arena_copy(arena, operations, count, sizeof(*operations)));
    recipe->count = (uint32_t)count;
    return NULL;
}

static struct pms_error *digest(struct pms_object *object, Dwarf_Frame *frame,
                                const struct pms_frame_rule **digested)
{
    struct pms_frame_rule rule = {0};
    Dwarf_Op *operations, room[3];
    size_t count;
    rule.return_register = (unsigned)dwarf_frame_info(frame, NULL, NULL, &rule.signal);
    if (rule.return_register >= PMS_FRAME_REGISTERS ||
        dwarf_frame_cfa(frame, &operations, &count) != 0 || !count)
        return NULL;
    if (count == 1 && operations->atom == DW_OP_bregx && operations->number < PMS_FRAME_REGISTERS)
        rule.frame_address = (struct pms_recipe){.reg = (uint32_t)operations->number,
                                                 .offset = (int64_t)operations->number2};
    else
        PMS_TRY(keep_expression(&object->arena, operations, count, &rule.frame_address));

    struct pms_recipe saved[PMS_FRAME_REGISTERS];
    for (unsigned reg = 0; reg < object->frame_rules->registers; reg++) {
        if (dwarf_frame_register(frame, (int)reg, room, &operations, &count) != 0)
            return NULL;
        if (!count) { /* undefined where `operations` is set, else unchanged */
            rule.outermost |= operations && reg == rule.return_register;
            continue;
        }
        bool from_frame = operations[0].atom == DW_OP_call_frame_cfa;
        if (from_frame && count == 2 && operations[1].atom == DW_OP_stack_value)
            continue; /* the stack pointer, which becomes the frame's address anyway */
        struct pms_recipe *recipe = &saved[rule.saved_count++];
        *recipe = (struct pms_recipe){.reg = reg};
        if (from_frame && count == 2 && operations[1].atom == DW_OP_plus_uconst)
            recipe->offset = (int64_t)operations[1].number;
        else
            PMS_TRY(keep_expression(&object->arena, operations, count, recipe));
    }
    size_t saved_size = rule.saved_count * sizeof(*saved);
    struct pms_frame_rule *kept =
        PMS_NEED(pms_arena_alloc(&object->arena, 1, sizeof(rule) + saved_size));
    *kept = rule;
    memcpy(kept->saved, saved, saved_size);
    *digested = kept;
    return NULL;
}

/* Code built without unwind tables, and Go, have their rules in .debug_frame. */
static struct pms_error *find_debug_frame(struct pms_object *object, uint64_t address,
                                          Dwarf_Frame **frame)
{
    Elf *elf;
    PMS_TRY(pms_locate_section(object, ".debug_frame", &elf));
    if (!elf)
        return NULL;
    struct pms_debug_info *info;
    PMS_TRY(pms_object_debug_info(object, &info));
    dwarf_cfi_addrframe(dwarf_getcfi(info->dwarf), address, frame);
    return NULL;
}

static struct pms_error *find_rule(struct pms_object *object, uint64_t offset,
                                   const struct pms_frame_rule **rule)
{
    uint64_t address;
    bool known;
    PMS_TRY(pms_object_translate(object, offset, &address, &known));
    if (!known)
        return NULL;
    PMS_FREED Dwarf_Frame *frame = NULL;
    if (dwarf_cfi_addrframe(object->frame_rules->eh_frame, address, &frame) != 0) {
        PMS_TRY(pms_mishap_reading(object->path));
        PMS_TRY(find_debug_frame(object, address, &frame));
    }
    return frame ? digest(object, frame, rule) : NULL;
}

static struct pms_error *open_rules(struct pms_object *object)
{
    PMS_TRY(pms_locate_binary(object));
    struct pms_frame_rules *rules = object->frame_rules = PMS_NEED(calloc(1, sizeof(*rules)));
    GElf_Ehdr file;
    bool x86 = gelf_getehdr(object->binary, &file) && file.e_machine == EM_X86_64;
    rules->registers = x86 ? X86_64_REGISTERS : PMS_FRAME_REGISTERS;
    rules->eh_frame = object->binary ? dwarf_getcfi_elf(object->binary) : NULL;
    return NULL;
}

struct pms_error *pms_object_frame_rule(struct pms_object *object, uint64_t offset,
                                        const struct pms_frame_rule **rule)
{
    if (!object->frame_rules)
        PMS_TRY_READING(object->path, open_rules(object));
    size_t remembered = pms_map_get(&object->frame_rules->by_offset, offset);
    if (remembered != PMS_NONE) {
        *rule = (const struct pms_frame_rule *)remembered;
        return NULL;
    }
    *rule = NULL;
    PMS_TRY_READING(object->path, find_rule(object, offset, rule));
    return pms_map_put(&object->frame_rules->by_offset, offset, (size_t)*rule);
}

void pms_frame_rules_free(struct pms_frame_rules *rules)
{
    if (!rules)
        return;
    dwarf_cfi_end(rules->eh_frame);
    pms_map_release(&rules->by_offset);
    free(rules);
}
