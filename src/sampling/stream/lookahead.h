/*
 * A large program has more addresses than the CPU's caches hold, and each sample would wait for
 * memory several times. Looking a few records ahead lets those waits overlap. Nothing but speed
 * depends on it, so it may guess: that the coming samples have this one's event and process.
 */
#pragma once

#include "sampling/perfdata/order.h"
#include "sampling/stream/locate.h"

enum { PMS_LOOKAHEAD_RECORDS = 16 };

/* With fewer locations than this, what is known of them stays in the caches. */
#define PMS_MANY_LOCATIONS 8192

/* Start with zeros. */
struct pms_lookahead {
    const unsigned char *next;
    size_t lead, seen;
    struct pms_coming_address {
        uint64_t address;
        unsigned mode;
    } coming[PMS_LOOKAHEAD_RECORDS];
};

/* Call it for each sample. Returns the likely location of a later one, or else any location. */
uint32_t pms_look_ahead(struct pms_lookahead *ahead, const struct pms_order *order,
                        const struct perf_event_attr *attr, const struct pms_locator *locator,
                        const struct pms_process *process);
