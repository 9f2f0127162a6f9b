#include "sampling/symbols/go_table.h"

#include "base/cursor.h"

#define MAGIC_1_2 0xfffffffbU
#define MAGIC_1_16 0xfffffffaU
#define MAGIC_1_18 0xfffffff0U
#define MAGIC_1_20 0xfffffff1U

struct go_table {
    uint64_t count, text_start;
    size_t field_size; /* of a function's address, and of the offset of its description */
    struct pms_cursor functions, descriptions, names;
};

static uint64_t take_word(struct pms_cursor *cursor, size_t size)
{
    return size == 8 ? pms_cursor_u64(cursor) : pms_cursor_u32(cursor);
}

/* In a position-independent program the word may be left to the loader, and newer Go omits it. */
static uint64_t text_start_at(Elf *elf, uint64_t address)
{
    GElf_Shdr header;
    GElf_Rela relocation;
    Elf_Data *relocations = elf_getdata(
        pms_elf_section(elf, ".rela.dyn", &header) ?: pms_elf_section(elf, ".rela", &header), NULL);
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++)
        if (relocation.r_offset == address)
            return (uint64_t)relocation.r_addend;
    return 0;
}

/* Where the program describes itself, it points at the table, and 22 words later at its code. */
static uint64_t text_start_in_module(Elf *elf, size_t word)
{
    GElf_Shdr header;
    if (!pms_elf_section(elf, ".go.module", &header))
        return pms_elf_section(elf, ".text", &header) ? header.sh_addr : 0;
    struct pms_cursor field = pms_cursor_from(pms_section_bytes(elf, ".go.module"), 22 * word);
    return take_word(&field, word) ?: text_start_at(elf, header.sh_addr + 22 * word);
}

static bool read_header(Elf *elf, struct pms_cursor whole, uint64_t address, struct go_table *table)
{
    struct pms_cursor header = whole;
    uint32_t magic = pms_cursor_u32(&header);
    uint16_t padding = pms_cursor_u16(&header);
    size_t least_instruction = pms_cursor_u8(&header), word = pms_cursor_u8(&header);
    bool relative = magic == MAGIC_1_18 || magic == MAGIC_1_20;
    if ((!relative && magic != MAGIC_1_16 && magic != MAGIC_1_2) || padding || !least_instruction ||
        least_instruction > 4 || (word != 4 && word != 8))
        return false;
    *table =
        (struct go_table){take_word(&header, word), 0, relative ? 4 : word, header, whole, whole};
    table->functions = header;
    if (magic != MAGIC_1_2) {
        take_word(&header, word); /* the number of files */
        if (relative)
            table->text_start = take_word(&header, word) ?: text_start_at(elf, address + 8 + 2 * word) ?: text_start_in_module(elf, word);
        table->names = pms_cursor_from(whole, take_word(&header, word));
        pms_cursor_take(&header, 3, word);
        table->functions = table->descriptions = pms_cursor_from(whole, take_word(&header, word));
    }
    return table->count && table->count < table->functions.left / (2 * table->field_size);
}

/* Other linkers than Go's own may fold the table into the data, where its header gives it away. */
static bool find_table(Elf *elf, struct go_table *table)
{
    static const char *const sections[] = {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"};
    GElf_Shdr header;
    for (size_t i = 0; i < PMS_LENGTH(sections); i++) {
        if (!pms_elf_section(elf, sections[i], &header))
            continue;
        struct pms_cursor bytes = pms_section_bytes(elf, sections[i]);
        for (size_t at = 0; at < bytes.left; at += sizeof(uint64_t))
            if (read_header(elf, pms_cursor_from(bytes, at), header.sh_addr + at, table))
                return true;
        if (pms_equal(sections[i], ".gopclntab"))
            break;
    }
    return false;
}

struct pms_error *pms_add_go_functions(Elf *elf, struct pms_symbol_table *symbols)
{
    struct go_table table;
    bool is_go = pms_elf_has(elf, ".gopclntab") || pms_elf_has(elf, ".go.buildinfo") ||
                 pms_elf_has(elf, ".note.go.buildid");
    if (!is_go || !find_table(elf, &table))
        return NULL;
    uint64_t start = take_word(&table.functions, table.field_size);
    for (uint64_t i = 0, end; i < table.count; i++, start = end) {
        struct pms_cursor description =
            pms_cursor_from(table.descriptions, take_word(&table.functions, table.field_size));
        end = take_word(&table.functions, table.field_size);
        take_word(&description, table.field_size);
        struct pms_cursor name = pms_cursor_from(table.names, pms_cursor_u32(&description));
        const char *text = pms_cursor_string(&name);
        if (!description.overrun && *text && start < end)
            PMS_TRY(pms_vector_push(&symbols->entries,
                                    (struct pms_symbol_entry){table.text_start + start, text,
                                                              end - start, STB_GLOBAL}));
    }
    return NULL;
}
