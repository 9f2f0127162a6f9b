/*
 * Inflates compressed debug sections for libdw. It would do so itself as it opens the file, but
 * with zlib, which takes three times as long, and whether or not a section is ever read.
 */
#pragma once

#include "sampling/symbols/elf_file.h"

struct pms_packed_section {
    const char *name;
    const void *packed; /* NULL once inflated */
    size_t packed_size;
    void *bytes; /* what libelf hands out: zeros until inflated */
    size_t size;
};
struct pms_packed_sections PMS_VECTOR_OF(struct pms_packed_section);

/* Makes the sections look plain, and inflates all but the line table. They must outlive libdw's
 * use. */
PMS_MUST_USE struct pms_error *pms_sections_unpack(Elf *elf, struct pms_packed_sections *sections);

/* Call it before asking libdw about files or lines. */
PMS_MUST_USE struct pms_error *pms_sections_unpack_lines(struct pms_packed_sections *sections);

void pms_packed_sections_release(struct pms_packed_sections *sections);
