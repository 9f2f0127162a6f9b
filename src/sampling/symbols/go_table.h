/* The table in which every Go program names its own functions, even when it is stripped. */
#pragma once

#include "sampling/symbols/object.h"

/* Adds nothing for a file without one. It reads the layouts of Go 1.2 and later. */
PMS_MUST_USE struct pms_error *pms_add_go_functions(Elf *elf, struct pms_symbol_table *table);
