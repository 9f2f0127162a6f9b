/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The system registers that models play, by the numbers that sys_reg() gives. A driver reaches
 * them through core_driver.h, and a program through user_reads.c. Each CPU has its own.
 */
#pragma once

#include <linux/list.h>
#include <linux/types.h>

/* The bits of an MRS or MSR instruction that name its register. */
#define SYSTEM_REGISTER_BITS 0x1fffe0

/* Both run with interrupts off, and return false for a register that is not this model's. */
struct register_model {
    bool (*read)(u32 number, u64 *value);
    bool (*write)(u32 number, u64 value);
    struct list_head link;
};

void system_registers_add(struct register_model *model);

/* A register that no model has stops the guest. */
u64 system_register_read(u32 number);
void system_register_write(u32 number, u64 value);
