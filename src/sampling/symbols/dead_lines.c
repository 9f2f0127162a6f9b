#include "sampling/symbols/dead_lines.h"

#include <dwarf.h>

static uint64_t take_offset(struct pms_cursor *cursor, bool wide)
{
    return wide ? pms_cursor_u64(cursor) : pms_cursor_u32(cursor);
}

/* Linkers mark discarded code with 0, or with the two highest addresses. */
static bool is_dead(const unsigned char *address, size_t size)
{
    uint64_t value = 0, highest = UINT64_MAX >> (64 - 8 * size);
    memcpy(&value, address, size);
    return value == 0 || value >= highest - 1;
}

static void banish_sequences(struct pms_cursor program, unsigned first_special,
                             const uint8_t *operand_counts)
{
    bool dead = false;
    while (program.left) {
        uint8_t opcode = pms_cursor_u8(&program);
        if (opcode == DW_LNS_fixed_advance_pc && opcode < first_special) {
            pms_cursor_u16(&program);
        } else if (opcode) {
            for (unsigned i = 0; opcode < first_special && i < operand_counts[opcode - 1]; i++)
                pms_cursor_leb128(&program);
        } else {
            struct pms_cursor extended = pms_cursor_split(&program, pms_cursor_leb128(&program), 1);
            uint8_t kind = pms_cursor_u8(&extended);
            dead &= kind != DW_LNE_end_sequence;
            if (kind != DW_LNE_set_address || (extended.left != 4 && extended.left != 8))
                continue;
            /* No code lies this high, and a function's length does not wrap it around. */
            if ((dead |= is_dead(extended.at, extended.left)))
                memset((void *)extended.at, 0xf0, extended.left);
        }
    }
}

void pms_unit_banish_dead_lines(struct pms_debug_info *info, struct pms_compile_unit *unit)
{
    Dwarf_Attribute found;
    Dwarf_Word offset;
    /* A module's own code starts at 0. */
    if (info->relocator ||
        dwarf_formudata(dwarf_attr(&unit->entry, DW_AT_stmt_list, &found), &offset) != 0)
        return;
    struct pms_cursor rest =
        pms_cursor_from(pms_section_bytes(dwarf_getelf(info->dwarf), ".debug_line"), offset);
    uint64_t length = pms_cursor_u32(&rest);
    bool wide = length == UINT32_MAX;
    struct pms_cursor program = pms_cursor_split(&rest, wide ? pms_cursor_u64(&rest) : length, 1);
    uint16_t version = pms_cursor_u16(&program);
    pms_cursor_take(&program, version >= 5 ? 2 : 0, 1);
    struct pms_cursor header = pms_cursor_split(&program, take_offset(&program, wide), 1);
    pms_cursor_take(&header, version >= 4 ? 5 : 4, 1);
    uint8_t first_special = pms_cursor_u8(&header);
    const uint8_t *operand_counts = pms_cursor_take(&header, first_special - 1, 1);
    if (operand_counts)
        banish_sequences(program, first_special, operand_counts);
}
