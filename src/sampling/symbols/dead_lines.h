/*
 * A linker leaves the lines of the code that it discards at address 0. libdw sorts all the lines of
 * a unit together, so those of a long function would end up among the lines of live code.
 */
#pragma once

#include "sampling/symbols/debug_info.h"

/* Moves them out of reach, in our private copy. Call it before asking libdw for the unit's lines.
 */
void pms_unit_banish_dead_lines(struct pms_debug_info *info, struct pms_compile_unit *unit);
