// SPDX-License-Identifier: MIT OR GPL-2.0-only
#include "user_reads.h"

#include <linux/debugfs.h>
#include <linux/kprobes.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "arm_cores.h"
#include "system_registers.h"

#define READ_OPCODE 0xd5200000
#define READ_TARGET 0x1f

static bool (*may_read)(u32 number);
static u32 migrations_before_reads;

/* The program resumes at the same instruction. */
static void migrate(void)
{
    migrations_before_reads--;
    set_cpus_allowed_ptr(current, cpumask_of(cpu_of_next_core_type()));
}

static void complete_instruction(struct pt_regs *regs)
{
    u32 instruction;
    if (get_user(instruction, (u32 __user *)regs->pc) ||
        (instruction & ~(SYSTEM_REGISTER_BITS | READ_TARGET)) != READ_OPCODE ||
        !may_read(instruction & SYSTEM_REGISTER_BITS)) {
        force_sig(SIGILL);
    } else if (migrations_before_reads) {
        migrate();
    } else {
        pt_regs_write_reg(regs, (int)(instruction & READ_TARGET),
                          system_register_read(instruction & SYSTEM_REGISTER_BITS));
        regs->pc += sizeof(instruction);
    }
}

/* Takes the place of the signal, so the kernel still completes the reads that it knows. */
static int divert(struct kprobe *probe __always_unused, struct pt_regs *regs)
{
    enum { FIRST_ARGUMENT = 0 };
    if (regs->regs[FIRST_ARGUMENT] != SIGILL)
        return 0;
    regs->regs[FIRST_ARGUMENT] = (u64)current_pt_regs();
    regs->pc = (u64)complete_instruction;
    return 1;
}

int user_reads_emulate(bool (*user_may_read)(u32 number))
{
    static struct kprobe probe = {.symbol_name = "force_signal_inject", .pre_handler = divert};
    may_read = user_may_read;
    debugfs_create_u32("migrations_before_reads", 0600, NULL, &migrations_before_reads);
    return register_kprobe(&probe);
}
