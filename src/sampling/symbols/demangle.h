/* C++ and Rust names. */
#pragma once

#include "base/arena.h"

/* A longer name stays mangled. */
#define PMS_LONGEST_DEMANGLED_NAME 65536

/* The readable name, without parameters or hash; or `name` itself. NULL means no memory. */
const char *pms_demangle(struct pms_arena *arena, const char *name);
