#include "sampling/symbols/idioms.h"

#include "sampling/symbols/effects.h"

#define IS(code, bytes) (memcmp((code), bytes, sizeof(bytes) - 1) == 0)

#define X86_ENDBR "\xf3\x0f\x1e\xfa"
#define X86_PUSH_RBP "\x55"

enum { ARM64_SIZE = 4, LONGEST_PROLOGUE = 24 };

static uint32_t arm64_at(const unsigned char *code)
{
    uint32_t instruction;
    memcpy(&instruction, code, sizeof(instruction));
    return instruction;
}

/* nop, bti and the instructions that sign a return address. */
static bool is_arm64_hint(const unsigned char *code)
{
    return (arm64_at(code) & 0xfffff01f) == 0xd503201f;
}

/* mov %rsp,%rbp, in either encoding. */
static bool is_x86_link(const unsigned char *code)
{
    return IS(code, "\x48\x89\xe5") || IS(code, "\x48\x8b\xec");
}

/* Code without frame pointers saves the register too, and may point it at its own variables. */
static bool follows_push(const unsigned char *code, size_t size)
{
    unsigned char padded[LONGEST_PROLOGUE + PMS_LONGEST_INSTRUCTION] = {0};
    memcpy(padded, code, size);
    for (size_t push = 0; push < size; push++) {
        if (padded[push] != *X86_PUSH_RBP)
            continue;
        size_t at = push + 1;
        struct pms_instruction instruction;
        for (; at < size; at += instruction.size) {
            pms_decode_x86_64(padded + at, &instruction);
            if (instruction.flow != PMS_FLOW_CONTINUES || pms_moves_stack(&instruction, true))
                break;
        }
        if (at == size)
            return true;
    }
    return false;
}

static bool sets_up_x86_frame(const unsigned char *code, size_t at)
{
    size_t before = PMS_MIN(at, (size_t)LONGEST_PROLOGUE);
    if (is_x86_link(code + at))
        return follows_push(code + at - before, before);
    /* Go before 1.21: mov %rbp,N(%rsp) and then lea N(%rsp),%rbp. */
    return (at >= 4 && IS(code + at - 4, "\x48\x89\x2c\x24\x48\x8d\x2c")) ||
           (at >= 5 && IS(code + at - 5, "\x48\x89\x6c\x24") && IS(code + at, "\x48\x8d\x6c")) ||
           (at >= 8 && IS(code + at - 8, "\x48\x89\xac\x24") && IS(code + at, "\x48\x8d\xac"));
}

size_t pms_last_frame_setup(enum pms_architecture architecture, const unsigned char *code,
                            size_t size)
{
    if (architecture == PMS_ARCH_ARM64) {
        /* add or sub x29, sp, #N */
        for (size_t end = size - size % ARM64_SIZE; end; end -= ARM64_SIZE)
            if ((arm64_at(code + end - ARM64_SIZE) & 0xbfc003ff) == 0x910003fd)
                return end - ARM64_SIZE;
        return PMS_NONE;
    }
    for (size_t end = size; end >= 3; end--)
        if (code[end - 3] == 0x48 && sets_up_x86_frame(code, end - 3))
            return end - 3;
    return PMS_NONE;
}

/* They clear the frame pointer, or pass the stack pointer as the first argument. */
bool pms_is_program_start(enum pms_architecture architecture, const unsigned char *code)
{
    if (architecture == PMS_ARCH_ARM64) {
        uint32_t first = arm64_at(is_arm64_hint(code) ? code + ARM64_SIZE : code);
        return first == 0xd280001d || first == 0x910003e0;
    }
    code += IS(code, X86_ENDBR) ? strlen(X86_ENDBR) : 0;
    return IS(code, "\x31\xed") || IS(code, "\x48\x31\xed") || IS(code, "\x48\x89\xe7");
}

/* The result of a system call is tested, and the frame pointer is cleared. */
bool pms_ends_thread_start(enum pms_architecture architecture, const unsigned char *code)
{
    const unsigned char *tested = memmem(code, PMS_CODE_GLIMPSE, "\x85\xc0", 2);
    return architecture == PMS_ARCH_X86_64 && tested && tested >= code + 2 &&
           IS(tested - 2, "\x0f\x05") &&
           memmem(tested, (size_t)(code + PMS_CODE_GLIMPSE - tested), "\x31\xed", 2);
}

/* Its result is tested, for a failure and then for the new thread, which clears the frame pointer.
 */
bool pms_is_clone_call(enum pms_architecture architecture, const unsigned char *code)
{
    return architecture == PMS_ARCH_X86_64 && IS(code, "\x0f\x05\x48\x85\xc0\x7c") &&
           IS(code + 7, "\x74\x01\xc3\x31\xed");
}

/* The number of rt_sigreturn is loaded, and the kernel is called. */
bool pms_is_signal_return(enum pms_architecture architecture, const unsigned char *code)
{
    if (architecture == PMS_ARCH_ARM64)
        return arm64_at(code) == 0xd2801168 && arm64_at(code + ARM64_SIZE) == 0xd4000001;
    return IS(code, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05") || IS(code, "\xb8\x0f\0\0\0\x0f\x05");
}
