#include "sampling/record/early_spells.h"

#include "base/clock.h"

/* Threads that run for less than this on average are worth a spell, once a few have ended. */
#define BRIEF_LIFE (20 * PMS_MILLISECOND)
#define LEAST_DEMAND (8 * BRIEF_LIFE)
#define MOST_DEMAND PMS_SECOND
/* A sample costs up to 20 us, so spells cost up to 2% of the running time, or of an idle CPU. */
#define TIME_THAT_EARNS_A_SAMPLE PMS_MILLISECOND
enum { MOST_UNEARNED_SAMPLES = 1000, FEWEST_SAMPLES_OF_A_SPELL = 250 };
/* Switching takes a call for each CPU and each thread that was attached to. */
enum { PAUSE_FOR_EACH_SWITCHING_TIME = 100 };

/* Small rings or the kernel's limit may have slowed the clock until it is of no use. */
struct pms_early_spells pms_early_spells_for(const struct pms_selection *selection)
{
    PMS_FOR_EACH (sampler, &selection->samplers)
        if (sampler->duty == PMS_WHILE_THREADS_ARE_BRIEF &&
            sampler->attr.fields.sample_freq >= 2 * selection->sampling.frequency)
            return (struct pms_early_spells){&selection->sampling};
    return (struct pms_early_spells){0};
}

bool pms_threads_are_brief(const struct pms_early_spells *spells)
{
    return spells->demand >= LEAST_DEMAND;
}

bool pms_early_spells_review(struct pms_early_spells *spells, bool is_clock_slow,
                             const struct pms_opened *opened)
{
    const struct pms_sampling *sampling = spells->sampling;
    if (!sampling)
        return false;
    uint64_t now = pms_now(), elapsed = now - (spells->reviewed ?: now);
    uint64_t ran = spells->samples *
                   (PMS_SECOND / (is_clock_slow ? sampling->busy_frequency : sampling->frequency));
    uint64_t demand = spells->demand + spells->exits * BRIEF_LIFE;
    spells->demand = PMS_MIN(demand - PMS_MIN(demand, ran), MOST_DEMAND);
    spells->spent = PMS_MAX(spells->spent + (double)spells->extra_samples -
                                (double)PMS_MAX(ran, elapsed) / TIME_THAT_EARNS_A_SAMPLE,
                            0);
    bool is_unseen = spells->exits && !spells->extra_samples;
    spells->reviewed = now;
    spells->exits = spells->samples = spells->extra_samples = 0;

    bool on = spells->on ? spells->demand && spells->spent < MOST_UNEARNED_SAMPLES
                         : pms_threads_are_brief(spells) && now >= spells->next_spell &&
                               spells->spent <= MOST_UNEARNED_SAMPLES - FEWEST_SAMPLES_OF_A_SPELL;
    bool changes = on != spells->on;
    /* A thread that was being started may have missed the change, and passes that on to its own. */
    if (changes || spells->just_changed || (on && is_unseen && now >= spells->next_spell)) {
        pms_opened_switch_duty(opened, PMS_WHILE_THREADS_ARE_BRIEF, on);
        spells->next_spell = now + (pms_now() - now) * PAUSE_FOR_EACH_SWITCHING_TIME;
    }
    spells->on = on;
    spells->just_changed = changes;
    return changes;
}
