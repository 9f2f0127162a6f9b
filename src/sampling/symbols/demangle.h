/* C++ and Rust names. */
#pragma once

#include "base/arena.h"

/* A longer name stays mangled. */
#define PMS_LONGEST_DEMANGLED_NAME 65536

/* The readable name, without parameters or hash; or `name` itself. NULL means no memory. */
const char *pms_demangle(struct pms_arena *arena, const char *name);

/* The same with a C++ function's parameters, but still without its result or a clone's suffix. */
const char *pms_demangle_with_parameters(struct pms_arena *arena, const char *name);

/* Whether a name in C++'s form is one of Rust's, which end in a hash and have no parameters. */
bool pms_is_rust_name(const char *name);
