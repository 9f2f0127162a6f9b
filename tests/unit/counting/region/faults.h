/* An exact number of page faults, which any kernel can count. */
#pragma once

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Sanitizers, and their wrappers of these calls, would fault in their shadow of the pages too. */
__attribute__((no_sanitize("address", "thread"))) static inline void fault_times(size_t count)
{
    size_t page = (size_t)getpagesize(), size = page * (count + 1);
    volatile char *memory = (char *)syscall(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
                                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    syscall(SYS_madvise, memory, size, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < count; i++)
        memory[i * page] = 1;
    syscall(SYS_munmap, memory, size);
}

/* The first use of code and stack costs a few faults more. */
#define FEW_MORE 60
