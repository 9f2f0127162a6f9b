/*
 * Puts off the signals that would kill the process, until a step that must not be left half done is
 * over. Only the calling thread's mask changes, and signals that the program handles are left
 * alone.
 */
#pragma once

#include <signal.h>

/* A zeroed one is empty. */
struct pms_hold {
    sigset_t signals;
};

struct pms_hold pms_hold_signals(void);

/* A signal that came meanwhile takes effect now. */
void pms_hold_release(struct pms_hold *hold);

/* Holds them to the end of the block. */
#define PMS_HOLD_SIGNALS                                                                           \
    __attribute__((cleanup(pms_hold_release), unused)) struct pms_hold hold_ = pms_hold_signals()
