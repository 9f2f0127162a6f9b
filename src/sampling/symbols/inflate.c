#include "sampling/symbols/inflate.h"

#include <libdeflate.h>

#include "base/prefetch.h"

#define LINE_TABLE ".debug_line"

enum { DEFLATE_BEST_RATIO = 1032 };

PMS_DEFINE_OWNED(struct libdeflate_decompressor, libdeflate_free_decompressor)

/* A damaged section is left as zeros, which libdw takes for an empty one. */
static struct pms_error *inflate_section(struct pms_packed_section *section)
{
    PMS_OWNED(libdeflate_free_decompressor)
    struct libdeflate_decompressor *inflater = PMS_NEED(libdeflate_alloc_decompressor());
    pms_prefault(section->bytes, section->size);
    if (libdeflate_zlib_decompress(inflater, section->packed, section->packed_size, section->bytes,
                                   section->size, NULL) != LIBDEFLATE_SUCCESS)
        memset(section->bytes, 0, section->size);
    pms_advise_pages(PMS_TAKE(section->packed), section->packed_size, MADV_DONTNEED);
    return NULL;
}

/* Other kinds of compression, and impossible sizes, are left to libdw. */
static struct pms_error *take_over(Elf *elf, Elf_Scn *scn, struct pms_packed_sections *sections)
{
    GElf_Shdr header;
    GElf_Chdr packing;
    if (!gelf_getshdr(scn, &header) || !gelf_getchdr(scn, &packing) ||
        packing.ch_type != ELFCOMPRESS_ZLIB)
        return NULL;
    const char *name = pms_elf_section_name(elf, &header);
    Elf_Data *data = elf_getdata(scn, NULL);
    size_t skipped = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
    if (!pms_starts_with(name, ".debug_") || !data || data->d_size < skipped || !packing.ch_size ||
        packing.ch_size / DEFLATE_BEST_RATIO > data->d_size)
        return NULL;
    PMS_TRY(pms_vector_reserve(sections, 1));
    void *bytes = PMS_NEED(calloc(1, packing.ch_size));
    struct pms_packed_section *section = &sections->items[sections->count++];
    *section = (struct pms_packed_section){name, (const char *)data->d_buf + skipped,
                                           data->d_size - skipped, bytes, packing.ch_size};
    data->d_buf = bytes;
    data->d_type = ELF_T_BYTE;
    header.sh_size = data->d_size = section->size;
    header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    gelf_update_shdr(scn, &header);
    return pms_equal(name, LINE_TABLE) ? NULL : inflate_section(section);
}

struct pms_error *pms_sections_unpack(Elf *elf, struct pms_packed_sections *sections)
{
    for (Elf_Scn *scn = NULL; (scn = elf_nextscn(elf, scn));)
        PMS_TRY(take_over(elf, scn, sections));
    return NULL;
}

struct pms_error *pms_sections_unpack_lines(struct pms_packed_sections *sections)
{
    PMS_FOR_EACH (section, sections)
        if (section->packed)
            PMS_TRY(inflate_section(section));
    return NULL;
}

void pms_packed_sections_release(struct pms_packed_sections *sections)
{
    PMS_FOR_EACH (section, sections)
        free(section->bytes);
    pms_vector_release(sections);
}
