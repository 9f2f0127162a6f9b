/*
 * Gives up the events of wake-ups where threads start too fast. Each new thread gets a copy of them
 * for each CPU, and for each copy the kernel searches all its tracepoints, under one lock.
 */
#pragma once

#include "sampling/record/opened.h"

/* Start with a zeroed one, and count the threads that start. */
struct pms_wake_budget {
    uint64_t births;
    bool is_spent;
};

/* `elapsed` is the length of the recording so far. The selection gets a note if they are closed. */
PMS_MUST_USE struct pms_error *pms_wake_budget_review(struct pms_wake_budget *budget,
                                                      uint64_t elapsed,
                                                      struct pms_selection *selection,
                                                      struct pms_opened *opened);
