/* Whether events fit on a PMU at the same time, by exact matching of events to counters. */
#pragma once

#include "hardware/rule/rule.h"

/* A set of counters. Fixed ones take the low bits, so that they are chosen first. */
enum { PMS_FIXED_BITS = PMS_MOST_FIXED_COUNTERS, PMS_COUNTER_BITS = 64 };
#define PMS_ALL_FIXED ((UINT64_C(1) << PMS_FIXED_BITS) - 1)

static inline uint64_t pms_counter_set(uint64_t general, uint64_t fixed)
{
    return general << PMS_FIXED_BITS | (fixed & PMS_ALL_FIXED);
}

/* An event's use of something scarce besides counters. */
struct pms_claim {
    const char *name; /* NULL for no claim */
    uint64_t capacity, value;
};

struct pms_need {
    uint64_t counters;       /* any one of these; 0 if it takes none */
    uint64_t second;         /* and, for an event that takes a pair, one of these */
    struct pms_claim shared; /* registers: at most `capacity` different values at once */
    struct pms_claim quota;  /* at most `capacity` events with the same value at once */
};

enum { PMS_MOST_TOGETHER = 64 };

/* Start with {.free = counters, .limit = events}. */
struct pms_fit {
    uint64_t free, taken;
    size_t limit, count;
    bool greedy; /* events keep the first counter that they get */
    unsigned char holder[PMS_COUNTER_BITS];
    const struct pms_need *needs[PMS_MOST_TOGETHER];
};

enum pms_misfit { PMS_FITS, PMS_TOO_MANY, PMS_NO_COUNTER, PMS_NO_REGISTER, PMS_OVER_QUOTA };

/* The need must outlive the fit. After a misfit the fit is of no use until restored. */
enum pms_misfit pms_fit_add(struct pms_fit *fit, const struct pms_need *need);

/* All that adding an event changes, which is much less than the whole fit. */
struct pms_fit_mark {
    uint64_t free, taken;
    size_t count;
    unsigned char holder[PMS_COUNTER_BITS];
};

static inline struct pms_fit_mark pms_fit_mark(const struct pms_fit *fit)
{
    struct pms_fit_mark mark = {fit->free, fit->taken, fit->count};
    memcpy(mark.holder, fit->holder, sizeof(mark.holder));
    return mark;
}

/* Takes out the events added since the mark, a misfit too. */
static inline void pms_fit_restore(struct pms_fit *fit, const struct pms_fit_mark *mark)
{
    fit->free = mark->free;
    fit->taken = mark->taken;
    fit->count = mark->count;
    memcpy(fit->holder, mark->holder, sizeof(fit->holder));
}

/* The bit of the counter that the nth event added has now, or -1. */
int pms_fit_counter(const struct pms_fit *fit, size_t nth);
