/* The kernel takes the counters off a program that is setuid or unreadable, and they then read low.
 */
#pragma once

#include "counting/result/repeat.h"

/* Whether a note says so, as one in a saved file may. */
bool pms_counting_missed_much(const struct pms_result *result);

/*
 * Adds that note for commands that were run side by side. The one that hides least from its
 * counters shows what starting and ending cost, so this sees losses that one run alone cannot.
 */
PMS_MUST_USE struct pms_error *pms_note_missed_counting(struct pms_repeat *repeats, size_t count);
