/* Reading counters, and the clock that their pages are scaled from, without the kernel. */
#pragma once

#include <sys/syscall.h>

#include "base/common.h"

#if defined(__x86_64__)

static inline uint64_t pms_read_register(uint32_t selector)
{
    uint32_t low, high;
    __asm__ volatile("lfence; rdpmc" : "=a"(low), "=d"(high) : "c"(selector) : "memory");
    return (uint64_t)high << 32 | low;
}

static inline uint64_t pms_read_clock_cycles(void)
{
    return __builtin_ia32_rdtsc();
}

#elif defined(__aarch64__)

/* A register's number is part of the instruction, so each has its own. */
#define PMS_COUNTER_CASE(number)                                                                   \
    case number:                                                                                   \
        __asm__ volatile("isb; mrs %0, pmevcntr" #number "_el0" : "=r"(value) : : "memory");       \
        break;
#define PMS_COUNTER_CASES(a, b, c, d, e)                                                           \
    PMS_COUNTER_CASE(a)                                                                            \
    PMS_COUNTER_CASE(b) PMS_COUNTER_CASE(c) PMS_COUNTER_CASE(d) PMS_COUNTER_CASE(e)

static inline uint64_t pms_read_register(uint32_t selector)
{
    uint64_t value;
    switch (selector) {
        PMS_COUNTER_CASES(0, 1, 2, 3, 4)
        PMS_COUNTER_CASES(5, 6, 7, 8, 9)
        PMS_COUNTER_CASES(10, 11, 12, 13, 14)
        PMS_COUNTER_CASES(15, 16, 17, 18, 19)
        PMS_COUNTER_CASES(20, 21, 22, 23, 24)
        PMS_COUNTER_CASES(25, 26, 27, 28, 29)
        PMS_COUNTER_CASE(30)
    case 31:
        __asm__ volatile("isb; mrs %0, pmccntr_el0" : "=r"(value) : : "memory");
        break;
    default: /* PMICNTR_EL0, which older assemblers cannot name */
        __asm__ volatile("isb; mrs %0, S3_3_C9_C4_0" : "=r"(value) : : "memory");
    }
    return value;
}

static inline uint64_t pms_read_clock_cycles(void)
{
    uint64_t cycles;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(cycles));
    return cycles;
}

#else
#error "pmuscope supports x86-64 and arm64"
#endif

/* read() without libc's cancellation point, which costs two atomic operations in a threaded
 * program. */
static inline long pms_read_directly(int fd, void *buffer, size_t size)
{
#ifdef __x86_64__
    long result = SYS_read;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"((long)fd), "S"(buffer), "d"(size)
                     : "rcx", "r11", "memory");
    return result;
#else
    return syscall(SYS_read, fd, buffer, size);
#endif
}
