/* How to recover the caller's registers at an offset: call frame information, digested once. */
#pragma once

#include <elfutils/libdw.h>

#include "sampling/symbols/architecture.h"
#include "sampling/symbols/elf_file.h"

/* A DWARF expression; or, without operations, a register or the frame's address plus an offset. */
struct pms_recipe {
    const Dwarf_Op *operations;
    uint32_t count;
    uint32_t reg; /* for the frame's address, the register that it is based on; else the target */
    int64_t offset;
};

struct pms_frame_rule {
    enum pms_frame_rule_kind {
        PMS_FRAME_DESCRIBED, /* by the other members */
        PMS_FRAME_LINKED,    /* there is no table, but the code keeps a frame pointer */
        PMS_FRAME_UNKNOWN,
    } kind;
    unsigned return_register;
    struct pms_recipe frame_address;
    bool inferred; /* from the instructions, for want of a table */
    bool outermost;
    bool after_clone;     /* it is outermost for the new thread, to which the call returns 0 */
    bool has_expressions; /* among `saved` */
    bool signal;          /* the caller was interrupted, so its address is not that of a return */
    uint32_t locals; /* on x86-64, the bytes between the stack and frame pointers, plus one; or 0 */
    uint32_t saved_count;
    struct pms_recipe saved[]; /* where registers were saved; the others keep their values */
};

/* The rule that has nothing but its kind, for code that is generated or cannot be read. */
const struct pms_frame_rule *pms_plain_frame_rule(enum pms_frame_rule_kind kind);

/* All of it is borrowed for as long as the rules live. */
struct pms_frame_rules_source {
    const char *path;
    Elf *elf; /* NULL where only the debug information is left */
    int fd;   /* to read the code from; or -1 where the whole file is in memory */
    const struct pms_segments *segments;
    /* Gives the .debug_frame of code that was built without unwind tables, once; may be NULL. */
    struct pms_error *(*find_debug_frame)(void *context, struct pms_cursor *debug_frame);
    void *context;
    bool without_locals; /* spares the work of finding those, which only looks from outside need */
};

/* One file's rules. For one thread at a time. */
struct pms_frame_rules;

PMS_MUST_USE struct pms_error *pms_frame_rules_new(const struct pms_frame_rules_source *source,
                                                   struct pms_frame_rules **rules);
void pms_frame_rules_free(struct pms_frame_rules *rules);

/*
 * Never gives NULL. The rule lasts as long as the rules. With `in_call`, the offset is that of the
 * last byte of a call; otherwise that of the start of an instruction.
 */
PMS_MUST_USE struct pms_error *pms_frame_rules_at(struct pms_frame_rules *rules, uint64_t offset,
                                                  bool in_call, const struct pms_frame_rule **rule);

struct pms_object;

/* The same for an object. Code of which nothing is known is taken to keep a frame pointer. */
PMS_MUST_USE struct pms_error *pms_object_frame_rule(struct pms_object *object, uint64_t offset,
                                                     bool in_call,
                                                     const struct pms_frame_rule **rule);
