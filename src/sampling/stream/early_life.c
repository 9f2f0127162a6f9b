#include "sampling/stream/early_life.h"

void pms_early_life_join(struct pms_early_life *life, uint32_t kind,
                         const struct pms_early_stacks *stacks)
{
    life->kin = (uint64_t)kind << 1 | life->follows_exec;
    uint64_t early_time = pms_early_stacks_limits(stacks, life->kin).running;
    life->left = early_time - PMS_MIN(life->ran, early_time);
}

void pms_early_life_run(struct pms_early_life *life, const struct pms_early_clock *clock,
                        uint64_t from, uint64_t to)
{
    uint64_t early = PMS_MIN(to - from, life->left);
    life->left -= early;
    life->ran += early;
    life->unsampled += early;
    uint64_t begin = PMS_MAX(from, clock->spell_begin);
    uint64_t end = PMS_MIN(from + early, clock->spell_end ?: to);
    if (clock->spell_begin && end > begin)
        life->watched += end - begin;
}

static bool is_watched_from_birth(const struct pms_early_life *life,
                                  const struct pms_early_clock *clock)
{
    return !life->has_lent && life->watched + clock->period / 2 > life->ran;
}

static void add(struct pms_early_sightings *found, struct pms_early_life *life,
                struct pms_early_sighting sighting)
{
    sighting.is_first = !life->has_lent;
    life->has_lent = true;
    found->items[found->count++] = sighting;
}

/* Gives the time that they stand for. */
static uint64_t add_unseen_ticks(struct pms_early_sightings *found, struct pms_early_life *life,
                                 const struct pms_early_clock *clock, uint64_t now, uint64_t within)
{
    uint64_t time = clock->unseen_stack == PMS_NO_STACK ? 0 : within - within % clock->period;
    if (time)
        add(found, life, (struct pms_early_sighting){now, time, clock->unseen_stack});
    return time;
}

/* A tick stands for half a period on each side, and a thread's first for all that came before. */
struct pms_early_sightings pms_early_life_tick(struct pms_early_life *life,
                                               const struct pms_early_clock *clock, uint64_t now,
                                               uint32_t stack)
{
    struct pms_early_sightings found = {0};
    if (!life->left || !clock->spell_begin || clock->spell_end)
        return found;
    uint64_t half = clock->period / 2;
    bool is_first = is_watched_from_birth(life, clock);
    uint64_t unseen =
        add_unseen_ticks(&found, life, clock, now, life->watched - PMS_MIN(life->watched, half));
    uint64_t before = is_first ? PMS_MIN(life->watched, clock->period) : half;
    if (unseen)
        found.items[0].weight += before - half;
    add(&found, life, (struct pms_early_sighting){now, half + (unseen ? half : before), stack});
    life->watched = 0;
    return found;
}

struct pms_early_sightings pms_early_life_sample(struct pms_early_life *life, uint64_t period,
                                                 uint64_t now, uint32_t stack)
{
    struct pms_early_sightings found = {0};
    if (life->left)
        add(&found, life, (struct pms_early_sighting){now, period, stack});
    return found;
}

struct pms_early_sightings pms_early_life_end(struct pms_early_life *life,
                                              const struct pms_early_clock *clock, uint64_t now)
{
    struct pms_early_sightings found = {0};
    if (!life->watched)
        return found;
    add_unseen_ticks(&found, life, clock, now, life->watched);
    /* Or a few long threads would speak for all those that no tick can reach. */
    if (is_watched_from_birth(life, clock))
        add(&found, life, (struct pms_early_sighting){now, life->watched, PMS_NO_STACK});
    life->watched = 0;
    return found;
}
