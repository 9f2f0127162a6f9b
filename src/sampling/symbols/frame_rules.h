/* How to recover the caller's registers at an offset: call frame information, digested once. */
#pragma once

#include "sampling/symbols/object.h"

/* DWARF's numbers for the general registers of both architectures lie below this. */
#define PMS_FRAME_REGISTERS 32

/* A DWARF expression; or, without operations, a register or the frame's address plus an offset. */
struct pms_recipe {
    const Dwarf_Op *operations;
    uint32_t count;
    uint32_t reg; /* for the frame's address, the register that it is based on; else the target */
    int64_t offset;
};

struct pms_frame_rule {
    struct pms_recipe frame_address;
    unsigned return_register;
    bool outermost;
    bool signal; /* the caller was interrupted, so its address is not that of a return */
    size_t saved_count;
    struct pms_recipe saved[]; /* where registers were saved; the others keep their values */
};

/* NULL where the object has no information. */
PMS_MUST_USE struct pms_error *pms_object_frame_rule(struct pms_object *object, uint64_t offset,
                                                     const struct pms_frame_rule **rule);
void pms_frame_rules_free(struct pms_frame_rules *rules);
