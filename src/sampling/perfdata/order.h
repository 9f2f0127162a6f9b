/*
 * Puts records in time order. A recorder copies each CPU's buffer in turn, so a file is made of
 * runs that are already sorted. They stay where they were read, and are merged through a heap.
 */
#pragma once

#include "sampling/perfdata/blocks.h"
#include "sampling/perfdata/events.h"

struct pms_record_run {
    uint64_t time;     /* of the record at `at` */
    uint64_t sequence; /* keeps the file's order among equal times */
    const unsigned char *at, *end;
    struct pms_block *block;
};

struct pms_record_run_heap PMS_VECTOR_OF(struct pms_record_run);

/* Start with the first three fields. */
struct pms_order {
    const struct pms_event_index *index;
    struct pms_block_pool *pool;
    bool loose; /* samples need not be in order among themselves */

    struct pms_record_run_heap samples, changes;
    struct pms_record_run growing; /* not yet in a heap */
    bool growing_samples;
    uint64_t growing_time, newest, sequence;

    uint64_t limit; /* records up to this time may leave */
    struct pms_record_run_heap
        *current; /* its top run is being handed out, up to the time `stop` */
    uint64_t stop;
};

PMS_MUST_USE struct pms_error *pms_order_start_run(struct pms_order *order, struct pms_block *block,
                                                   const unsigned char *record, uint64_t time);

/* Not while records are being taken: only after pms_order_next() has given NULL. */
PMS_MUST_USE static inline struct pms_error *
pms_order_add(struct pms_order *order, struct pms_block *block, const unsigned char *record)
{
    struct perf_event_header header = pms_record_header(record);
    uint64_t time = pms_record_time(order->index, record);
    if (PMS_UNLIKELY(record != order->growing.end || time < order->growing_time ||
                     (header.type == PERF_RECORD_SAMPLE) != order->growing_samples))
        PMS_TRY(pms_order_start_run(order, block, record, time));
    order->growing.end = record + header.size;
    order->growing_time = time;
    return NULL;
}

/* Brings `newest` up to date, and lets the records up to `limit` leave. */
PMS_MUST_USE struct pms_error *pms_order_allow(struct pms_order *order, uint64_t limit);

/* The time of the earliest record that waits. */
uint64_t pms_order_oldest(const struct pms_order *order);

/* Moves on to the run with the next record. False when none may leave. */
bool pms_order_switch(struct pms_order *order);

/* Takes the first record of the run that is being handed out. */
static inline const unsigned char *pms_order_take(struct pms_order *order)
{
    struct pms_record_run *run = order->current->items;
    const unsigned char *record = run->at;
    run->at += pms_record_header(record).size;
    if (run->at != run->end)
        run->time = pms_record_time(order->index, run->at);
    return record;
}

/* Whether that run's next record is also the next of all. */
static inline bool pms_order_goes_on(const struct pms_order *order)
{
    const struct pms_record_run *run = order->current->items;
    return run->at != run->end && run->time <= order->stop;
}

/* The next record, valid until the next call; NULL when none may leave. */
static inline const unsigned char *pms_order_next(struct pms_order *order)
{
    return (order->current && pms_order_goes_on(order)) || pms_order_switch(order)
               ? pms_order_take(order)
               : NULL;
}

/* Where in the file the last record given out lies. */
static inline uint64_t pms_order_offset(const struct pms_order *order, const unsigned char *record)
{
    return pms_block_offset(order->current->items[0].block, record);
}

void pms_order_release(struct pms_order *order);
