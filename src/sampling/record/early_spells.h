/*
 * When the early clock runs. It is fast enough for threads that end before their first ordinary
 * sample, and too dear to leave on, so it runs in spells, while such threads take much of the time.
 */
#pragma once

#include "sampling/record/opened.h"

struct pms_early_spells {
    const struct pms_sampling *sampling; /* NULL if there are to be none */
    /* The caller counts these since the last review. The last are those that spells add. */
    uint64_t exits, samples, extra_samples;
    uint64_t reviewed, next_spell; /* by pms_now() */
    uint64_t demand; /* how much less the threads have run than brief ones could have */
    double spent;    /* samples that have been taken and not yet earned */
    bool on, just_changed;
};

struct pms_early_spells pms_early_spells_for(const struct pms_selection *selection);

bool pms_threads_are_brief(const struct pms_early_spells *spells);

/* Switches the clock on or off if that is due, and gives whether it did. */
bool pms_early_spells_review(struct pms_early_spells *spells, bool is_clock_slow,
                             const struct pms_opened *opened);
