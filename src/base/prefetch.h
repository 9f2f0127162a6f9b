/* Hints about memory. Nothing but speed depends on them. */
#pragma once

#include <sys/mman.h>

#include "base/common.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

/* Starts to fetch memory that will be read soon. Any address will do. */
static inline void pms_prefetch(const void *address)
{
    __builtin_prefetch(address);
    /* Otherwise gcc finds that a function which only prefetches has no effect, and drops it. */
    __asm__ volatile("");
}

/* Applies madvise() to the pages that lie wholly inside a buffer, if they are enough to pay. */
static inline void pms_advise_pages(const void *bytes, size_t size, int advice)
{
    enum { LEAST_SIZE = 128 << 10 };
    if (size < LEAST_SIZE)
        return;
    size_t page = (size_t)sysconf(_SC_PAGESIZE), skipped = -(uintptr_t)bytes % page;
    madvise((char *)bytes + skipped, (size - skipped) / page * page, advice);
}

/* For new memory that will all be written: one call costs less than a fault or two for each page.
 */
static inline void pms_prefault(void *bytes, size_t size)
{
    pms_advise_pages(bytes, size, MADV_POPULATE_WRITE);
}
