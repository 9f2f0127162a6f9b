/*
 * Names for the stubs that lead to other libraries, which no symbol table lists. Each stub jumps
 * through a slot of the global offset table, and the slot's relocation names the target. Linkers
 * order and size stubs differently, so the jump is decoded.
 */
#include <inttypes.h>

#include "base/cursor.h"
#include "sampling/symbols/object.h"

struct stubs {
    Elf *elf;
    struct pms_symbol_table *table;
    struct pms_map by_slot;
    struct pms_strings targets;
    PMS_VECTOR(struct pms_symbol_entry) found;
};

static void release_stubs(struct stubs *stubs)
{
    pms_map_release(&stubs->by_slot);
    pms_vector_release(&stubs->targets);
    pms_vector_release(&stubs->found);
}

static struct pms_error *read_targets(struct stubs *stubs, const char *section)
{
    GElf_Shdr header, symbols_header;
    Elf_Data *relocations = elf_getdata(pms_elf_section(stubs->elf, section, &header), NULL);
    if (!relocations)
        return NULL;
    Elf_Scn *symbols = elf_getscn(stubs->elf, header.sh_link);
    if (!gelf_getshdr(symbols, &symbols_header))
        return NULL;
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
        const char *target = NULL;
        GElf_Sym symbol;
        if (GELF_R_SYM(relocation.r_info)) {
            if (gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(relocation.r_info),
                            &symbol))
                target = elf_strptr(stubs->elf, symbols_header.sh_link, symbol.st_name);
        } else if (GELF_R_TYPE(relocation.r_info) == R_X86_64_IRELATIVE ||
                   GELF_R_TYPE(relocation.r_info) == R_AARCH64_IRELATIVE) {
            struct pms_chosen_symbol *resolver;
            PMS_TRY(pms_symbol_table_find(stubs->table, (uint64_t)relocation.r_addend, &resolver));
            if (resolver && resolver->address == (uint64_t)relocation.r_addend)
                target = resolver->symbol.name;
        }
        if (target) {
            PMS_TRY(pms_map_put(&stubs->by_slot, relocation.r_offset, stubs->targets.count));
            PMS_TRY(pms_vector_push(&stubs->targets, target));
        }
    }
    return NULL;
}

static bool skip_bytes(struct pms_cursor *code, const char *bytes)
{
    size_t size = strlen(bytes);
    return code->left >= size && memcmp(code->at, bytes, size) == 0 &&
           pms_cursor_take(code, size, 1);
}

/* [endbr64] [bnd] jmp *slot(%rip). These return the slot's address, or 0 for other code. */
static uint64_t x86_slot(struct pms_cursor code, uint64_t address)
{
    size_t size = code.left;
    skip_bytes(&code, "\xf3\x0f\x1e\xfa");
    skip_bytes(&code, "\xf2");
    if (!skip_bytes(&code, "\xff\x25"))
        return 0;
    int64_t distance = (int32_t)pms_cursor_u32(&code);
    return address + size - code.left + (uint64_t)distance;
}

/* [bti c] adrp x16, page; ldr x17, [x16, offset] */
static uint64_t arm64_slot(struct pms_cursor code, uint64_t address)
{
    if (skip_bytes(&code, "\x5f\x24\x03\xd5"))
        address += 4;
    uint32_t adrp = pms_cursor_u32(&code), ldr = pms_cursor_u32(&code);
    if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
        return 0;
    uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), sign = 1 << 20;
    return (((address >> 12) + (pages ^ sign) - sign) << 12) + (ldr >> 10 & 0xfff) * 8;
}

static struct pms_error *add_stub(struct stubs *stubs, uint64_t slot, uint64_t address,
                                  uint64_t offset)
{
    size_t target = pms_map_get(&stubs->by_slot, slot);
    const char *name =
        target != PMS_NONE
            ? stubs->targets.items[target]
            : PMS_NEED(pms_arena_printf(&stubs->table->arena, "offset_%#" PRIx64, offset));
    return pms_vector_push(&stubs->found, (struct pms_symbol_entry){address, name, .stub = true});
}

static struct pms_error *read_stubs(struct stubs *stubs, const char *section, bool x86)
{
    GElf_Shdr header;
    Elf_Data *code = elf_getdata(pms_elf_section(stubs->elf, section, &header), NULL);
    if (!code || !code->d_buf)
        return NULL;
    size_t first = stubs->found.count;
    /* Stubs are 8, 16 or 24 bytes long; on arm64 the header of 32 bytes holds a jump as well. */
    size_t step = x86 && header.sh_entsize != 8 && header.sh_addralign != 8 ? 16 : 8;
    for (size_t at = 0; at < code->d_size; at += step) {
        struct pms_cursor stub = pms_cursor_over((char *)code->d_buf + at, code->d_size - at);
        uint64_t address = header.sh_addr + at;
        uint64_t slot = x86 ? x86_slot(stub, address) : arm64_slot(stub, address);
        if (slot && (x86 || pms_map_get(&stubs->by_slot, slot) != PMS_NONE))
            PMS_TRY(add_stub(stubs, slot, address, header.sh_offset + at));
        else if (at == 0)
            PMS_TRY(pms_vector_push(&stubs->found, (struct pms_symbol_entry){address, section}));
    }
    uint64_t end = header.sh_addr + code->d_size;
    for (size_t i = stubs->found.count; i-- > first; end = stubs->found.items[i].address) {
        stubs->found.items[i].size = end - stubs->found.items[i].address;
        stubs->found.items[i].binding = STB_GLOBAL;
    }
    return NULL;
}

struct pms_error *pms_add_plt_symbols(Elf *elf, struct pms_symbol_table *table)
{
    static const char *const sections[] = {".plt", ".plt.got", ".plt.sec", ".iplt"};
    GElf_Ehdr file;
    if (!gelf_getehdr(elf, &file) || (file.e_machine != EM_X86_64 && file.e_machine != EM_AARCH64))
        return NULL;
    PMS_SCOPED(release_stubs) struct stubs stubs = {.elf = elf, .table = table};
    if (pms_elf_has(elf, ".plt.got"))
        PMS_TRY(read_targets(&stubs, ".rela.dyn"));
    PMS_TRY(read_targets(&stubs, ".rela.plt"));
    for (size_t i = 0; i < PMS_LENGTH(sections); i++)
        PMS_TRY(read_stubs(&stubs, sections[i], file.e_machine == EM_X86_64));
    PMS_FOR_EACH (stub, &stubs.found)
        PMS_TRY(pms_vector_push(&table->entries, *stub));
    return pms_symbol_table_sort(table);
}
