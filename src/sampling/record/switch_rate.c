#include "sampling/record/switch_rate.h"

#include "base/clock.h"

/* The stacks of a switch and its wake-up cost about 15 us, so the first costs a CPU about 3%. */
static const double switches_a_second[] = {[PMS_BUSY_PACE] = 2000, [PMS_FLOODING_PACE] = 20000};
enum { LONGEST_BURST = 250, LONGEST_BURST_ON_TRIAL = 32 };
#define CALM_DOWN_TIME (250 * PMS_MILLISECOND)
#define TRIAL_TIME (40 * PMS_MILLISECOND)
/* While switches come fast, wake-ups are sampled in one of so many turns. */
enum { TURNS_IN_A_CYCLE = 8 };
#define TURN (90 * PMS_MILLISECOND)

struct pms_cpu_switches {
    uint64_t latest;
    double excess[PMS_SWITCH_PACES]; /* over each rate, so that a burst is let through */
};

void pms_switch_rate_begin(struct pms_switch_rate *rate, const struct pms_opened *opened)
{
    rate->busy = rate->sparse = rate->on_trial = opened->starts_busy;
    rate->sparse_since = pms_now();
    for (size_t pace = 0; rate->busy && pace < PMS_SWITCH_PACES; pace++)
        rate->until[pace] = rate->sparse_since + TRIAL_TIME;
}

struct pms_error *pms_switch_rate_count(struct pms_switch_rate *rate, uint32_t cpu, uint64_t time)
{
    if (cpu >= rate->cpus.count)
        PMS_TRY(pms_vector_resize(&rate->cpus, (size_t)cpu + 1));
    struct pms_cpu_switches *switches = &rate->cpus.items[cpu];
    double seconds = (double)(time - PMS_MIN(switches->latest, time)) / PMS_SECOND;
    switches->latest = time;
    for (size_t pace = 0; pace < PMS_SWITCH_PACES; pace++) {
        double excess = switches->excess[pace] + 1 - switches_a_second[pace] * seconds;
        rate->exceeds[pace] |= excess > (rate->on_trial ? LONGEST_BURST_ON_TRIAL : LONGEST_BURST);
        switches->excess[pace] = PMS_MIN(PMS_MAX(excess, 0), LONGEST_BURST);
    }
    return NULL;
}

void pms_switch_rate_review(struct pms_switch_rate *rate, const struct pms_opened *opened,
                            bool in_spell)
{
    uint64_t now = pms_now();
    rate->on_trial &= now < rate->until[PMS_BUSY_PACE] && !rate->exceeds[PMS_BUSY_PACE];
    for (size_t pace = 0; pace < PMS_SWITCH_PACES; pace++) {
        rate->until[pace] = rate->exceeds[pace] ? now + CALM_DOWN_TIME : rate->until[pace];
        rate->exceeds[pace] = false;
    }
    rate->busy = now < rate->until[PMS_BUSY_PACE];
    bool sparse = now < rate->until[in_spell ? PMS_FLOODING_PACE : PMS_BUSY_PACE];
    if (!rate->sparse)
        rate->sparse_since = now;
    bool samples_wakes = sparse && (now - rate->sparse_since) / TURN % TURNS_IN_A_CYCLE == 1;
    if (samples_wakes != rate->samples_wakes)
        pms_opened_switch_duty(opened, PMS_AT_TIMES_WHILE_BUSY, samples_wakes);
    /* A thread that was being started may have missed the last change. */
    bool switches = sparse != rate->sparse || (rate->just_changed && rate->saw_birth);
    rate->just_changed = sparse != rate->sparse;
    rate->saw_birth = false;
    if (switches) {
        pms_opened_switch_duty(opened, sparse ? PMS_WHILE_BUSY : PMS_WHILE_CALM, true);
        pms_opened_switch_duty(opened, sparse ? PMS_WHILE_CALM : PMS_WHILE_BUSY, false);
    }
    if (switches || (samples_wakes && !rate->samples_wakes))
        pms_opened_stir_groups(opened, !sparse);
    rate->sparse = sparse;
    rate->samples_wakes = samples_wakes;
}
