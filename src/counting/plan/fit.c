#include "counting/plan/fit.h"

/* Set in `holder` for the second counter of a pair. */
enum { SECOND = 0x80 };

/*
 * Takes the lowest free counter, or else moves other events along an augmenting path. No event ends
 * with a free counter below its own, so a driver that gives out the lowest free counter arrives at
 * the same matching when the events are opened in the order of their counters.
 */
static bool seat(struct pms_fit *fit, unsigned char holder, uint64_t *visited)
{
    const struct pms_need *need = fit->needs[holder & ~SECOND];
    uint64_t allowed = holder & SECOND ? need->second : need->counters;
    if (allowed & fit->free) {
        int counter = __builtin_ctzll(allowed & fit->free);
        fit->free &= ~(UINT64_C(1) << counter);
        fit->taken |= UINT64_C(1) << counter;
        fit->holder[counter] = holder;
        return true;
    }
    for (uint64_t left; !fit->greedy && (left = allowed & fit->taken & ~*visited);) {
        int counter = __builtin_ctzll(left);
        *visited |= UINT64_C(1) << counter;
        if (seat(fit, fit->holder[counter], visited)) {
            fit->holder[counter] = holder;
            return true;
        }
    }
    return false;
}

static bool same_resource(const struct pms_claim *claim, const struct pms_claim *other)
{
    return other->name && pms_equal(claim->name, other->name);
}

static bool has_register(const struct pms_fit *fit, const struct pms_claim *claim)
{
    uint64_t values[PMS_MOST_TOGETHER];
    size_t distinct = 0;
    for (size_t i = 0; i < fit->count; i++) {
        const struct pms_claim *other = &fit->needs[i]->shared;
        if (!same_resource(claim, other))
            continue;
        if (other->value == claim->value)
            return true;
        size_t seen = 0;
        while (seen < distinct && values[seen] != other->value)
            seen++;
        if (seen == distinct)
            values[distinct++] = other->value;
    }
    return distinct < claim->capacity;
}

static bool within_quota(const struct pms_fit *fit, const struct pms_claim *claim)
{
    size_t users = 0;
    for (size_t i = 0; i < fit->count; i++) {
        const struct pms_claim *other = &fit->needs[i]->quota;
        users += same_resource(claim, other) && other->value == claim->value;
    }
    return users < claim->capacity;
}

enum pms_misfit pms_fit_add(struct pms_fit *fit, const struct pms_need *need)
{
    if (fit->count >= PMS_MIN(fit->limit, (size_t)PMS_MOST_TOGETHER))
        return PMS_TOO_MANY;
    if (need->shared.name && !has_register(fit, &need->shared))
        return PMS_NO_REGISTER;
    if (need->quota.name && !within_quota(fit, &need->quota))
        return PMS_OVER_QUOTA;
    unsigned char nth = (unsigned char)fit->count++;
    fit->needs[nth] = need;
    if (need->counters && !seat(fit, nth, &(uint64_t){0}))
        return PMS_NO_COUNTER;
    if (need->second && !seat(fit, nth | SECOND, &(uint64_t){0}))
        return PMS_NO_COUNTER;
    return PMS_FITS;
}

int pms_fit_counter(const struct pms_fit *fit, size_t nth)
{
    for (uint64_t left = fit->taken; left; left &= left - 1)
        if (fit->holder[__builtin_ctzll(left)] == nth)
            return __builtin_ctzll(left);
    return -1;
}
