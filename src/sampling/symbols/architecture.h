/* The instruction sets whose stacks can be unwound. */
#pragma once

enum pms_architecture { PMS_ARCH_OTHER, PMS_ARCH_X86_64, PMS_ARCH_ARM64 };

/* From uname's "x86_64" or "aarch64"; NULL means this machine. */
enum pms_architecture pms_architecture_named(const char *name);

/* DWARF's numbers for registers. Those of both architectures lie below the last. */
enum {
    PMS_X86_64_FRAME_POINTER = 6,
    PMS_X86_64_STACK_POINTER = 7,
    PMS_X86_64_PC = 16,
    PMS_ARM64_FRAME_POINTER = 29,
    PMS_ARM64_LINK_REGISTER = 30,
    PMS_ARM64_STACK_POINTER = 31,
    PMS_ARM64_PC = 32,
    PMS_FRAME_REGISTERS = 33,
};
