#pragma once

/* Starts to fetch memory that will be read soon. Any address will do. */
static inline void pms_prefetch(const void *address)
{
    __builtin_prefetch(address);
    /* Otherwise gcc finds that a function which only prefetches has no effect, and drops it. */
    __asm__ volatile("");
}
