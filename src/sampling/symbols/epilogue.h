/*
 * A frame's rule for code that has no unwind table, such as hand-written assembly. The instructions
 * are followed to a return, and what they take from the stack on the way is the frame. Before a
 * prologue, they need only be followed to that.
 */
#pragma once

#include "sampling/symbols/frame_rules.h"

struct pms_code_reader {
    enum pms_architecture architecture;
    /* Gives how many bytes there were. */
    size_t (*read)(const void *context, uint64_t offset, void *bytes, size_t size);
    const void *context;
};

/*
 * Fills in a zeroed rule that has room for every register. False, with the rule untouched, where no
 * return is found whose stack pointer is certain. `returned_to`: a call ends at the offset.
 */
bool pms_follow_to_return(const struct pms_code_reader *code, uint64_t offset, bool returned_to,
                          struct pms_frame_rule *rule);

/* False if every way on from one offset can be followed, and none comes to the other. */
bool pms_may_lead_to(const struct pms_code_reader *code, uint64_t from, uint64_t to);
