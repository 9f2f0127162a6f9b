// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * The last branch records. The model sees only where a program is, so it supposes that it has been
 * going round the loop that it is in. Every fourth turn is mispredicted, and each takes 7 cycles.
 */
#include "model.h"

#include <linux/uaccess.h>

#include <asm/insn.h>

enum { LONGEST_LOOP = 64, CYCLES = 7 };

struct branch {
    u64 from, to;
};

/* The first conditional jump backwards after the interrupted instruction. */
static struct branch find_loop(struct pt_regs *regs, bool in_user)
{
    u8 code[LONGEST_LOOP];
    struct insn insn;
    if (in_user ? copy_from_user_nofault(code, (void __user *)regs->ip, sizeof(code))
                : copy_from_kernel_nofault(code, (void *)regs->ip, sizeof(code)))
        return (struct branch){0};
    for (int at = 0; insn_decode(&insn, code + at, sizeof(code) - at, INSN_MODE_64) == 0;
         at += insn.length) {
        if ((code[at] & 0xf0) == 0x70 && insn.immediate.value < 0)
            return (struct branch){regs->ip + at,
                                   regs->ip + at + insn.length + insn.immediate.value};
    }
    return (struct branch){0};
}

/* These filters name what to leave out: the kernel, user space, conditional jumps. */
static bool passes_filter(u64 filter, bool in_user)
{
    return !(filter & (BIT(in_user) | BIT(2)));
}

static bool is_recording(struct core *core, bool in_user)
{
    u64 wanted = ARCH_LBR_CTL_LBREN | BIT(1 + in_user) | BIT(16);
    switch (processor->branches) {
    case SKYLAKE_BRANCHES:
        return *plain_register(core, MSR_IA32_DEBUGCTLMSR) & DEBUGCTLMSR_LBR &&
               passes_filter(*plain_register(core, MSR_LBR_SELECT), in_user);
    case ARCHITECTURAL_BRANCHES:
        return (*plain_register(core, MSR_ARCH_LBR_CTL) & wanted) == wanted;
    case ZEN4_BRANCHES:
        return *plain_register(core, MSR_AMD_DBG_EXTN_CFG) & DBG_EXTN_CFG_LBRV2EN &&
               passes_filter(*plain_register(core, MSR_AMD64_LBR_SELECT), in_user);
    default:
        return false;
    }
}

static void fill_intel(struct core *core, struct branch loop, u32 from, u32 to, u32 info, u64 flags)
{
    for (int i = 0; i < 32; i++) {
        *plain_register(core, from + i) = loop.from;
        *plain_register(core, to + i) = loop.to;
        *plain_register(core, info + i) = (i % 4 ? 0 : LBR_INFO_MISPRED) | flags | CYCLES;
    }
}

/* The top bit says "mispredicted" in the one register and "valid" in the other. */
static void fill_amd(struct core *core, struct branch loop)
{
    const u64 address = GENMASK_ULL(57, 0), top = BIT_ULL(63);
    for (int i = 0; i < 16; i++) {
        u64 *pair = plain_register(core, MSR_AMD_SAMP_BR_FROM + 2 * i);
        pair[0] = (loop.from & address) | (i % 4 ? 0 : top);
        pair[1] = (loop.to & address) | (loop.from ? top : 0);
    }
}

void record_branches(struct core *core, struct pt_regs *regs)
{
    bool in_user = user_mode(regs);
    if (!is_recording(core, in_user))
        return;
    struct branch loop = find_loop(regs, in_user);
    if (processor->branches == SKYLAKE_BRANCHES)
        fill_intel(core, loop, MSR_LBR_NHM_FROM, MSR_LBR_NHM_TO, MSR_LBR_INFO_0, 0);
    else if (processor->branches == ARCHITECTURAL_BRANCHES)
        fill_intel(core, loop, MSR_ARCH_LBR_FROM_0, MSR_ARCH_LBR_TO_0, MSR_ARCH_LBR_INFO_0,
                   LBR_INFO_CYC_CNT_VALID);
    else
        fill_amd(core, loop);
}
