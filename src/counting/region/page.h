/* The arithmetic of a counter's mapped page, apart from the instructions that read registers. */
#pragma once

#include <linux/perf_event.h>

#include "base/common.h"

/* rdpmc selectors of Intel's top-down registers. */
#define PMS_SLOTS_SELECTOR (1U << 30 | 3)
#define PMS_METRICS_SELECTOR (1U << 29)

/* The count so far: the kernel's share, plus the register, which is signed in its own width. */
static inline uint64_t pms_counter_page_count(const volatile struct perf_event_mmap_page *page,
                                              uint64_t raw)
{
    unsigned spare = (64 - page->pmc_width) & 63;
    return (uint64_t)page->offset + (uint64_t)((int64_t)(raw << spare) >> spare);
}

/* Nanoseconds since the kernel last wrote the page's times. Needs cap_user_time. */
static inline uint64_t pms_counter_page_age(const volatile struct perf_event_mmap_page *page,
                                            uint64_t cycles)
{
    if (page->cap_user_time_short)
        cycles = page->time_cycles + ((cycles - page->time_cycles) & page->time_mask);
    return page->time_offset +
           (uint64_t)((unsigned __int128)cycles * page->time_mult >> page->time_shift);
}

/*
 * The slots of one top-down category since the registers were reset. PERF_METRICS holds each
 * category's share of those slots in a byte, so only this product can be subtracted, not the bytes.
 */
static inline uint64_t pms_topdown_slots(uint64_t slots, uint64_t metrics, unsigned byte)
{
    return (uint64_t)((unsigned __int128)slots * (metrics >> 8 * byte & 0xff) / 0xff);
}
