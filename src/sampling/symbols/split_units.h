/*
 * Split DWARF, whose entries lie in a .dwo file for each unit or in one .dwp package. libdw reads
 * no package, no zstd and no other root than ours, so each unit is lent to it as a file of its own.
 */
#pragma once

#include "sampling/symbols/debug_info.h"

/* The entry that holds a unit's children. Where a split unit is missing, a note says so. */
PMS_MUST_USE struct pms_error *
pms_unit_contents(struct pms_object *object, struct pms_compile_unit *unit, Dwarf_Die *contents);

/* Where dwarf_ranges() is to start for an entry of the unit, and with which base address. */
ptrdiff_t pms_unit_first_range(const struct pms_compile_unit *unit, Dwarf_Die *entry,
                               Dwarf_Addr *base);

void pms_split_unit_free(struct pms_split_unit *split);
