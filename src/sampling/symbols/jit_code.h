/* The functions that one process has generated. A runtime frees code and uses its addresses again.
 */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "sampling/symbols/frame_rules.h"
#include "sampling/symbols/jit_dump.h"

struct pms_jit_function {
    struct pms_jit_load load;
    size_t order;    /* of its addition */
    uint64_t reach;  /* the highest end of this function and those before it, once sorted */
    uint64_t offset; /* for the owner */
    struct pms_jit_unwinding *unwinding;
};

/* A zeroed set is empty. What the loads point at is borrowed. */
struct pms_jit_code {
    PMS_VECTOR(struct pms_jit_function) functions;
    unsigned machine;
    struct pms_arena arena;
};

PMS_MUST_USE struct pms_error *pms_jit_code_add(struct pms_jit_code *code,
                                                const struct pms_jit_load *load);

/* Call it after adding and before finding. Sorts by address. */
void pms_jit_code_sort(struct pms_jit_code *code);

/* From `first` to `last`. */
struct pms_jit_period {
    uint64_t first, last;
};

/*
 * The last function to be put at the address by this time, or else the first after it; or NULL.
 * `period` is how long that answer holds.
 */
struct pms_jit_function *pms_jit_code_find(const struct pms_jit_code *code, uint64_t address,
                                           uint64_t time, struct pms_jit_period *period);

/* From the newest function there. Without a table, it is taken to keep a frame pointer. */
PMS_MUST_USE struct pms_error *pms_jit_code_rule(struct pms_jit_code *code, uint64_t address,
                                                 bool in_call, const struct pms_frame_rule **rule);

void pms_jit_code_release(struct pms_jit_code *code);
