/* The functions of stripped code, which its unwind tables still tell apart. */
#pragma once

#include "sampling/symbols/object.h"

/* Adds an entry without a name for each function in .eh_frame, and sorts the table. */
PMS_MUST_USE struct pms_error *pms_add_unnamed_functions(Elf *elf, struct pms_symbol_table *table);
