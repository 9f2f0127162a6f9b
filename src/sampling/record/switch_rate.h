/* How densely the events that explain waits sample, as the rate of switches changes. */
#pragma once

#include "sampling/record/opened.h"

/* Above the first, a stack at each switch costs too much. Above the second, the rings overflow. */
enum pms_switch_pace { PMS_BUSY_PACE, PMS_FLOODING_PACE, PMS_SWITCH_PACES };

/* A zeroed one is calm. Times are by pms_now(). */
struct pms_switch_rate {
    PMS_VECTOR(struct pms_cpu_switches) cpus;
    bool exceeds[PMS_SWITCH_PACES];   /* on some CPU, since the last review */
    uint64_t until[PMS_SWITCH_PACES]; /* each is taken to hold for a while */
    bool on_trial; /* it is only taken to be busy, so a shorter burst will do to confirm that */
    bool busy;
    bool sparse; /* the events for a busy time are on, in place of those for a calm one */
    bool samples_wakes, just_changed;
    bool saw_birth; /* since the last review; the caller sets it */
    uint64_t sparse_since;
};

/* Once the events are on. */
void pms_switch_rate_begin(struct pms_switch_rate *rate, const struct pms_opened *opened);

/* Takes the switches of each CPU in their order. */
PMS_MUST_USE struct pms_error *pms_switch_rate_count(struct pms_switch_rate *rate, uint32_t cpu,
                                                     uint64_t time);

/* Whether the switches that have been counted cannot wait for the next regular review. */
static inline bool pms_switch_rate_is_urgent(const struct pms_switch_rate *rate)
{
    return !rate->sparse && rate->exceeds[rate->busy ? PMS_FLOODING_PACE : PMS_BUSY_PACE];
}

/*
 * Changes to the sparse events, or back, if the switches ask for it. A brief thread ends before
 * those take a stack, so `in_spell` asks for the dense ones unless they would flood.
 */
void pms_switch_rate_review(struct pms_switch_rate *rate, const struct pms_opened *opened,
                            bool in_spell);
