/* A sample's call chain, from the kernel's walk of frame pointers, from LBR, or by unwinding. */
#pragma once

#include "sampling/stream/decode.h"
#include "sampling/stream/locate.h"
#include "sampling/symbols/unwind.h"

struct pms_chain {
    enum pms_architecture architecture;
    uint32_t max_depth;
    /* For the notes: user chains from frame pointers, and those without a first caller. */
    uint64_t walked, broken;
    bool is_incidental; /* the present sample's chain does not count for those */
    bool could_not_unwind;
    uint32_t frames[PMS_MAX_FRAMES];
    uint64_t ips[PMS_MAX_FRAMES];
};

/* Sets the sample's depth, frames and frame_ips, which point into the chain. */
PMS_MUST_USE struct pms_error *pms_chain_build(struct pms_chain *chain, struct pms_locator *locator,
                                               const struct perf_event_attr *attr,
                                               const struct pms_process *process,
                                               const struct pms_sample_extras *extras,
                                               struct pms_sample *sample);
