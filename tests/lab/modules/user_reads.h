/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Lets a program read a modelled system register. QEMU refuses the instruction, so it is completed
 * from the trap. As on hardware, a register that the program may not read gives SIGILL.
 *
 * Writing N to /sys/kernel/debug/migrations_before_reads binds the program to another type of core
 * just before each of its next N reads: a moment at which the scheduler is free to move it.
 */
#pragma once

#include <linux/types.h>

int user_reads_emulate(bool (*user_may_read)(u32 number));
