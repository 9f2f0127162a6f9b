/* The symbols of an ELF file. */
#include "sampling/symbols/go_table.h"

/* What to do with the symbols of one section. */
struct placement {
    bool loaded, code;
    uint64_t base; /* added to the values of a module's symbols */
};
struct placements PMS_VECTOR_OF(struct placement);

/* The kernel packs a module's lasting code from the module's address up, in the file's order. */
static struct pms_error *place_sections(Elf *elf, struct placements *placements)
{
    GElf_Ehdr file;
    GElf_Shdr header;
    bool module = gelf_getehdr(elf, &file) && file.e_type == ET_REL;
    uint64_t end = 0;
    for (size_t i = 0; gelf_getshdr(elf_getscn(elf, i), &header); i++) {
        struct placement placement = {header.sh_flags & SHF_ALLOC && !(header.sh_flags & SHF_TLS),
                                      header.sh_flags & SHF_EXECINSTR};
        if (module) {
            placement.loaded &=
                placement.code && !pms_starts_with(pms_elf_section_name(elf, &header), ".init");
            placement.base = end + -end % PMS_MAX(header.sh_addralign, 1);
            end = placement.loaded ? placement.base + header.sh_size : end;
        }
        PMS_TRY(pms_vector_push(placements, placement));
    }
    return NULL;
}

static bool names_something(const GElf_Sym *symbol, const struct placement *section)
{
    /* Data without a size only marks a boundary, such as _edata. */
    if (!section->loaded || !(section->code || symbol->st_size))
        return false;
    unsigned type = GELF_ST_TYPE(symbol->st_info),
             visibility = GELF_ST_VISIBILITY(symbol->st_other);
    if (type == STT_NOTYPE)
        return visibility != STV_HIDDEN && visibility != STV_INTERNAL;
    return type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_OBJECT;
}

/* Arm's $x and $d mark where code and data begin. */
static bool is_marker(const char *name)
{
    return name[0] == '$' && name[1] && (!name[2] || name[2] == '.');
}

static struct pms_error *add_symbols(struct pms_symbol_table *table, Elf *elf, const char *section)
{
    GElf_Ehdr file;
    GElf_Shdr header;
    Elf_Data *symbols = elf_getdata(pms_elf_section(elf, section, &header), NULL);
    Elf_Data *names = symbols ? elf_getdata(elf_getscn(elf, header.sh_link), NULL) : NULL;
    if (!names || !names->d_buf || !names->d_size || !gelf_getehdr(elf, &file) ||
        ((const char *)names->d_buf)[names->d_size - 1])
        return NULL;
    PMS_SCOPED(pms_vector_release) struct placements sections = {0};
    PMS_TRY(place_sections(elf, &sections));
    PMS_TRY(pms_vector_reserve(&table->entries, symbols->d_size / sizeof(Elf64_Sym)));
    bool arm = file.e_machine == EM_ARM || file.e_machine == EM_AARCH64;
    GElf_Sym symbol;
    for (int i = 1; gelf_getsym(symbols, i, &symbol); i++) {
        if (!symbol.st_name || symbol.st_name >= names->d_size ||
            symbol.st_shndx >= PMS_MIN(sections.count, (size_t)SHN_LORESERVE) ||
            !names_something(&symbol, &sections.items[symbol.st_shndx]))
            continue;
        const char *name = (const char *)names->d_buf + symbol.st_name;
        if (arm && is_marker(name))
            continue;
        if (file.e_machine == EM_ARM && GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
            symbol.st_value &= ~UINT64_C(1); /* the Thumb bit */
        PMS_TRY(pms_vector_push(
            &table->entries, (struct pms_symbol_entry){
                                 .address = sections.items[symbol.st_shndx].base + symbol.st_value,
                                 .name = name,
                                 .size = symbol.st_size,
                                 .binding = GELF_ST_BIND(symbol.st_info),
                                 .dynamic = header.sh_type == SHT_DYNSYM,
                             }));
    }
    return NULL;
}

/* MiniDebugInfo: a compressed ELF file in a section, with the symbols that .dynsym lacks. */
static Elf *open_mini_debug(Elf *binary)
{
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(pms_elf_section(binary, ".gnu_debugdata", &header), NULL);
    return data && data->d_buf ? pms_elf_from_bytes(data->d_buf, data->d_size, true) : NULL;
}

struct pms_error *pms_load_elf_symbols(struct pms_object *object)
{
    Elf *full;
    PMS_TRY(pms_locate_section(object, ".symtab", &full));
    if (!full) {
        PMS_TRY(pms_add_go_functions(object->binary, &object->table));
        full = object->mini_debug = open_mini_debug(object->binary);
    }
    PMS_TRY(add_symbols(&object->table, full, ".symtab"));
    PMS_TRY(add_symbols(&object->table, object->binary, ".dynsym"));
    PMS_TRY(pms_symbol_table_sort(&object->table));
    if (!object->binary || object->kind != PMS_OBJECT_FILE)
        return NULL;
    return pms_add_plt_symbols(object->binary, &object->table);
}
