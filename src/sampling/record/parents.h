/*
 * A thread that hands its CPU to its child lets the kernel swap their events, and loses its own
 * when the child ends. One that keeps starting brief threads would never be sampled, so it gets an
 * anchor.
 */
#pragma once

#include "base/common.h"

/* A parent's id chooses its place. Zeroed, it is empty. */
struct pms_parents {
    struct pms_parent {
        int32_t tid;
        uint32_t births;
        int anchor; /* once it has had enough births; may be negative */
    } places[251];
};

/* Call it with the parent of each new thread, while threads are brief. */
void pms_parents_see_birth(struct pms_parents *parents, int32_t tid);
void pms_parents_see_end(struct pms_parents *parents, int32_t tid);

void pms_parents_release(struct pms_parents *parents);
