#include "sampling/symbols/unnamed_functions.h"

#include <dwarf.h>

#include "base/cursor.h"

enum { SIZE_BITS = 0x0f, BASE_BITS = 0x70 };

static uint64_t take_encoded(struct pms_cursor *cursor, unsigned encoding, bool wide)
{
    switch (encoding & SIZE_BITS) {
    case DW_EH_PE_absptr:
        return wide ? pms_cursor_u64(cursor) : pms_cursor_u32(cursor);
    case DW_EH_PE_udata4:
        return pms_cursor_u32(cursor);
    case DW_EH_PE_sdata4:
        return (uint64_t)(int64_t)(int32_t)pms_cursor_u32(cursor);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return pms_cursor_u64(cursor);
    default:
        cursor->overrun = true;
        return 0;
    }
}

/* How the functions that share this common entry write their addresses. */
static unsigned address_encoding(const Dwarf_CIE *common, bool wide)
{
    struct pms_cursor data =
        pms_cursor_over(common->augmentation_data, common->augmentation_data_size);
    for (const char *letter = common->augmentation; *letter; letter++) {
        unsigned encoding = strchr("RLP", *letter) ? pms_cursor_u8(&data) : 0;
        if (*letter == 'R')
            return encoding;
        if (*letter == 'P')
            take_encoded(&data, encoding, wide);
    }
    return DW_EH_PE_absptr;
}

struct pms_error *pms_add_unnamed_functions(Elf *elf, struct pms_symbol_table *table)
{
    GElf_Shdr header;
    Elf_Data *frames = elf_getdata(pms_elf_section(elf, ".eh_frame", &header), NULL);
    if (!frames)
        return NULL;
    const unsigned char *identity = (const unsigned char *)elf_getident(elf, NULL);
    bool wide = gelf_getclass(elf) == ELFCLASS64;
    PMS_SCOPED(pms_map_release) struct pms_map encodings = {0};
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off at = 0, next; dwarf_next_cfi(identity, frames, true, at, &next, &entry) == 0;
         at = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            PMS_TRY(pms_map_put(&encodings, at, address_encoding(&entry.cie, wide)));
            continue;
        }
        size_t encoding = pms_map_get(&encodings, entry.fde.CIE_pointer);
        struct pms_cursor fields =
            pms_cursor_over(entry.fde.start, entry.fde.end - entry.fde.start);
        uint64_t start = take_encoded(&fields, encoding, wide),
                 size = take_encoded(&fields, encoding, wide);
        if ((encoding & BASE_BITS) == DW_EH_PE_pcrel)
            start += header.sh_addr + (uint64_t)(entry.fde.start - (const uint8_t *)frames->d_buf);
        if (!fields.overrun && start && size)
            PMS_TRY(pms_vector_push(&table->entries, (struct pms_symbol_entry){start, NULL, size}));
    }
    return pms_symbol_table_sort(table);
}
