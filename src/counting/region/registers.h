/* Reading counters, and the clock that their pages are scaled from, without the kernel. */
#pragma once

#include <sys/syscall.h>

#include "base/common.h"

#if __has_include(<sys/rseq.h>)
#include <sys/rseq.h>

/* Where the calling thread tells the kernel of a restartable sequence; NULL if it cannot. */
static inline void *pms_restart_slot(void)
{
    struct rseq *area = (void *)((char *)__builtin_thread_pointer() + __rseq_offset);
    return __rseq_size && (int)area->cpu_id >= 0 ? &area->rseq_cs : NULL;
}
#else
#define RSEQ_SIG 0

static inline void *pms_restart_slot(void)
{
    return NULL;
}
#endif

/*
 * A page's word that its counter is in a register holds only until the thread is preempted, and on
 * another type of core the instruction that reads it can fault. So pms_read_register() checks the
 * page and reads in one restartable sequence, which the kernel abandons if it interrupts it.
 */
struct pms_register_guard {
    const volatile uint32_t *lock;
    uint32_t sequence; /* what the lock must still be */
    uint64_t *restart_slot;
};

/* Label 3 describes the sequence from label 1 to label 2, which is abandoned for label 4. */
#define PMS_SEQUENCE_DESCRIPTOR                                                                    \
    ".pushsection __rseq_cs, \"aw\"; .balign 32\n"                                                 \
    "3: .long 0, 0; .quad 1f, 2f - 1f, 4f; .popsection\n"

#if defined(__x86_64__)

static inline bool pms_read_register(struct pms_register_guard guard, uint32_t selector,
                                     uint64_t *value)
{
    uint32_t low, high, done = true;
    __asm__ volatile(PMS_SEQUENCE_DESCRIPTOR
                     "leaq 3b(%%rip), %%rax; movq %%rax, %[slot]\n"
                     "1: cmpl %[sequence], %[lock]; jne 4f; lfence; rdpmc\n"
                     "2: jmp 5f; .byte 0x0f, 0xb9, 0x3d; .long %c[signature]\n"
                     "4: xorl %[done], %[done]\n"
                     "5: movq $0, %[slot]"
                     : "=&a"(low), "=&d"(high), [done] "+&r"(done), [slot] "=m"(*guard.restart_slot)
                     : "c"(selector), [lock] "m"(*guard.lock), [sequence] "r"(guard.sequence),
                       [signature] "i"(RSEQ_SIG)
                     : "cc", "memory");
    *value = (uint64_t)high << 32 | low;
    return done;
}

static inline uint64_t pms_read_clock_cycles(void)
{
    return __builtin_ia32_rdtsc();
}

#elif defined(__aarch64__)

/*
 * A register's number is part of the instruction, so this jumps into a table with 16 bytes for
 * each: 31 event counters, the cycle counter, and the instruction counter, which older assemblers
 * cannot name. "hint 36" is the landing mark that branch protection needs.
 */
static inline bool pms_read_register(struct pms_register_guard guard, uint32_t selector,
                                     uint64_t *value)
{
    enum { LAST_REGISTER = 32 };
    uint64_t address, count, done = true;
    __asm__ volatile(
        PMS_SEQUENCE_DESCRIPTOR
        "adrp %[address], 3b; add %[address], %[address], :lo12:3b; str %[address], %[slot]\n"
        "adr %[address], 6f; add %[address], %[address], %w[selector], uxtw 4\n"
        "1: ldr %w[count], %[lock]; cmp %w[count], %w[sequence]; b.ne 4f; isb; br %[address]\n"
        "6: .irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,"
        "29,30\n"
        "hint 36; mrs %[count], pmevcntr\\n\\()_el0; b 5f; nop\n"
        ".endr\n"
        "hint 36; mrs %[count], pmccntr_el0; b 5f; nop\n"
        "hint 36; mrs %[count], S3_3_C9_C4_0; b 5f\n"
        "2: .inst %c[signature]\n"
        "4: mov %[done], xzr\n"
        "5: str xzr, %[slot]"
        : [count] "=&r"(count), [address] "=&r"(address), [done] "+&r"(done),
          [slot] "=Q"(*guard.restart_slot)
        : [selector] "r"(PMS_MIN(selector, (uint32_t)LAST_REGISTER)), [lock] "Q"(*guard.lock),
          [sequence] "r"(guard.sequence), [signature] "i"((uint64_t)RSEQ_SIG)
        : "cc", "memory");
    *value = count;
    return done;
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
