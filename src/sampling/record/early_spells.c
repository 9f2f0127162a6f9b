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
enum { PAUSE_FOR_EACH_SWITCHING_TIME = 200 };

bool pms_threads_are_brief(const struct pms_early_spells *spells)
{
    return spells->demand >= LEAST_DEMAND;
}

bool pms_early_spells_review(struct pms_early_spells *spells, bool is_clock_slow,
                             const struct pms_opened *opened)
{
    const struct pms_sampling *sampling = spells->sampling;
    uint64_t now = pms_now(), elapsed = now - (spells->reviewed ?: now);
    uint64_t ran = spells->samples *
                   (PMS_SECOND / (is_clock_slow ? sampling->busy_frequency : sampling->frequency));
    uint64_t demand = spells->demand + spells->exits * BRIEF_LIFE;
    spells->demand = PMS_MIN(demand - PMS_MIN(demand, ran), MOST_DEMAND);
    spells->spent = PMS_MAX(spells->spent + (double)spells->extra_samples -
                                (double)PMS_MAX(ran, elapsed) / TIME_THAT_EARNS_A_SAMPLE,
                            0);
    spells->reviewed = now;
    spells->exits = spells->samples = spells->extra_samples = 0;

    bool on = spells->on ? spells->demand && spells->spent < MOST_UNEARNED_SAMPLES
                         : pms_threads_are_brief(spells) && now >= spells->next_spell &&
                               spells->spent <= MOST_UNEARNED_SAMPLES - FEWEST_SAMPLES_OF_A_SPELL;
    bool changes = on != spells->on;
    /* A thread that was being started at the end of a spell may have taken the clock on with it. */
    if (changes || spells->just_ended)
        pms_opened_switch_duty(opened, PMS_WHILE_THREADS_ARE_BRIEF, on);
    spells->on = on;
    spells->just_ended = changes && !on;
    if (spells->just_ended)
        spells->next_spell = now + (pms_now() - now) * PAUSE_FOR_EACH_SWITCHING_TIME;
    return changes;
}
