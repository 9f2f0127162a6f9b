/* Call chains from a sample's registers and its copy of the stack, on x86-64 and arm64. */
#pragma once

#include "sampling/symbols/symbols.h"

/* The most frames in a chain. */
#define PMS_UNWIND_DEPTH 1024

enum pms_architecture { PMS_ARCH_OTHER, PMS_ARCH_X86_64, PMS_ARCH_ARM64 };

/* From uname's "x86_64" or "aarch64"; NULL means this machine. */
enum pms_architecture pms_architecture_named(const char *name);

/* The sample_regs_user that unwinding needs; 0 where it is not supported. */
uint64_t pms_unwind_registers(enum pms_architecture architecture);

struct pms_unwind_input {
    enum pms_architecture architecture;
    uint64_t register_mask; /* the event's sample_regs_user */
    const void *registers;  /* 64 bits for each set bit; may be unaligned */
    const void *stack;      /* from the stack pointer up */
    size_t stack_size;      /* the bytes that are valid (dyn_size) */
    /* The object mapped at an address of the sampled process, and its shift; or NULL. */
    struct pms_object *(*locate)(void *context, uint64_t address, uint64_t *shift);
    void *context;
};

/*
 * Fills `addresses` with the instruction pointer, then the return addresses, each less one so that
 * it lies in the call, as perf shows them. Stops where the stack copy or the information ends.
 */
PMS_MUST_USE struct pms_error *pms_unwind(const struct pms_unwind_input *input, uint64_t *addresses,
                                          size_t capacity, size_t *count);
