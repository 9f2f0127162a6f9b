#include "sampling/symbols/unwind.h"

#include <dwarf.h>
#include <sys/utsname.h>

#include "sampling/symbols/frame_rules.h"

enum { EXPRESSION_DEPTH = 16, ARM64_LINK_REGISTER = 30 };

struct convention {
    uint64_t sampled;    /* the registers to record, by perf's numbers */
    unsigned sampled_pc; /* by perf's number */
    unsigned count;      /* the rest is by DWARF's numbers */
    uint8_t perf_number[PMS_FRAME_REGISTERS];
    unsigned stack_pointer, frame_pointer;
    uint64_t address_mask; /* drops the signature of an authenticated pointer */
};

static const struct convention conventions[] = {
    [PMS_ARCH_X86_64] = {0xff0fff,
                         8,
                         17,
                         {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8},
                         7,
                         6,
                         UINT64_MAX},
    [PMS_ARCH_ARM64] = {0x1ffffffff,
                        32,
                        32,
                        {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                         16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31},
                        31,
                        29,
                        UINT64_MAX >> 16},
};

enum pms_architecture pms_architecture_named(const char *name)
{
    struct utsname host;
    if (!name)
        name = uname(&host) == 0 ? host.machine : "";
    if (pms_equal(name, "x86_64"))
        return PMS_ARCH_X86_64;
    return pms_equal(name, "aarch64") || pms_equal(name, "arm64") ? PMS_ARCH_ARM64 : PMS_ARCH_OTHER;
}

uint64_t pms_unwind_registers(enum pms_architecture architecture)
{
    return conventions[architecture].sampled;
}

struct thread {
    const struct pms_unwind_input *input;
    const struct convention *convention;
    uint64_t stack_start, pc;
    uint64_t registers[PMS_FRAME_REGISTERS];
    uint32_t known; /* a bit for each register */
};

static bool sampled_register(const struct pms_unwind_input *input, unsigned number, uint64_t *value)
{
    uint64_t bit = UINT64_C(1) << number;
    if (!(input->register_mask & bit))
        return false;
    size_t index = (size_t)__builtin_popcountll(input->register_mask & (bit - 1));
    memcpy(value, (const char *)input->registers + index * sizeof(*value), sizeof(*value));
    return true;
}

static bool read_register(const struct thread *thread, uint64_t number, uint64_t *value)
{
    if (number >= PMS_FRAME_REGISTERS || !(thread->known >> number & 1))
        return false;
    *value = thread->registers[number];
    return true;
}

static bool read_stack(const struct thread *thread, uint64_t address, uint64_t *value)
{
    uint64_t at = address - thread->stack_start, size = thread->input->stack_size;
    if (at >= size || size - at < sizeof(*value))
        return false;
    memcpy(value, (const char *)thread->input->stack + at, sizeof(*value));
    return true;
}

static bool combine(unsigned operation, uint64_t a, uint64_t b, uint64_t *result)
{
    switch (operation) {
    case DW_OP_plus:
        return *result = a + b, true;
    case DW_OP_minus:
        return *result = a - b, true;
    case DW_OP_mul:
        return *result = a * b, true;
    case DW_OP_and:
        return *result = a & b, true;
    case DW_OP_or:
        return *result = a | b, true;
    case DW_OP_shl:
        return *result = b < 64 ? a << b : 0, true;
    case DW_OP_shr:
        return *result = b < 64 ? a >> b : 0, true;
    case DW_OP_ge:
        return *result = (int64_t)a >= (int64_t)b, true;
    case DW_OP_lt:
        return *result = (int64_t)a < (int64_t)b, true;
    default:
        return false;
    }
}

/* Whether the operation pushes a value that is known, without taking any. */
static bool operand(const struct thread *thread, const Dwarf_Op *step, uint64_t frame,
                    uint64_t *value)
{
    unsigned atom = step->atom;
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
        return read_register(thread, atom - DW_OP_breg0, value) && (*value += step->number, true);
    if (atom == DW_OP_bregx || atom == DW_OP_regx)
        return read_register(thread, step->number, value) && (*value += step->number2, true);
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
        *value = atom - DW_OP_lit0;
    else if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
        *value = step->number;
    else if (atom == DW_OP_call_frame_cfa)
        *value = frame;
    else
        return false;
    return true;
}

/* Covers what compilers, linkers and hand-written assembly put in call frame information. */
static bool evaluate(const struct thread *thread, const struct pms_recipe *recipe, uint64_t frame,
                     uint64_t *result)
{
    uint64_t stack[EXPRESSION_DEPTH + 1] = {0}, *top = stack;
    for (const Dwarf_Op *step = recipe->operations; step < recipe->operations + recipe->count;
         step++) {
        if (top < stack + EXPRESSION_DEPTH && operand(thread, step, frame, top + 1))
            top++;
        else if (top > stack && step->atom == DW_OP_plus_uconst)
            *top += step->number;
        else if (top > stack && step->atom == DW_OP_deref && read_stack(thread, *top, top))
            continue;
        else if (top > stack && (step->atom == DW_OP_drop ||
                                 (top > stack + 1 && combine(step->atom, top[-1], *top, top - 1))))
            top--;
        else if (step->atom != DW_OP_stack_value)
            return false;
    }
    *result = *top;
    return top > stack;
}

static bool recover(const struct thread *thread, const struct pms_recipe *recipe, uint64_t frame,
                    uint64_t *value)
{
    uint64_t address = frame + (uint64_t)recipe->offset;
    if (recipe->operations) {
        if (!evaluate(thread, recipe, frame, &address))
            return false;
        unsigned last = recipe->operations[recipe->count - 1].atom;
        if (last == DW_OP_stack_value || last == DW_OP_regx)
            return *value = address, true;
    }
    /* An epilogue has popped this register, though the rule still says where it was. */
    if (address < thread->stack_start)
        return read_register(thread, recipe->reg, value);
    return read_stack(thread, address, value);
}

static void set_register(struct thread *thread, unsigned number, uint64_t value)
{
    thread->registers[number] = value;
    thread->known |= 1U << number;
}

static bool step_by_rule(struct thread *thread, const struct pms_frame_rule *rule)
{
    const struct pms_recipe *base = &rule->frame_address;
    uint64_t frame, values[PMS_FRAME_REGISTERS];
    if (rule->outermost || !(base->operations ? evaluate(thread, base, 0, &frame)
                                              : read_register(thread, base->reg, &frame)))
        return false;
    frame += (uint64_t)base->offset;
    uint32_t recovered = 0;
    for (size_t i = 0; i < rule->saved_count; i++)
        recovered |= (uint32_t)recover(thread, &rule->saved[i], frame, &values[i]) << i;
    set_register(thread, thread->convention->stack_pointer, frame);
    for (size_t i = 0; i < rule->saved_count; i++) {
        if (recovered >> i & 1)
            set_register(thread, rule->saved[i].reg, values[i]);
        else
            thread->known &= ~(1U << rule->saved[i].reg);
    }
    return read_register(thread, rule->return_register, &thread->pc);
}

/* For code without rules, such as a JIT's: both architectures link frames the same way. */
static bool step_by_frame_pointer(struct thread *thread)
{
    const struct convention *convention = thread->convention;
    uint64_t link, next;
    if (!read_register(thread, convention->frame_pointer, &link) ||
        link < thread->registers[convention->stack_pointer] || !read_stack(thread, link, &next) ||
        !read_stack(thread, link + 8, &thread->pc))
        return false;
    thread->known = 0;
    set_register(thread, convention->frame_pointer, next);
    set_register(thread, convention->stack_pointer, link + 16);
    return true;
}

static bool step(struct thread *thread, const struct pms_object *object,
                 const struct pms_frame_rule *rule, bool innermost)
{
    uint64_t pc = thread->pc,
             *stack_pointer = &thread->registers[thread->convention->stack_pointer];
    uint64_t before = *stack_pointer;
    bool stepped;
    if (rule)
        stepped = step_by_rule(thread, rule);
    else if (innermost && object->binary && thread->input->architecture == PMS_ARCH_ARM64)
        stepped = read_register(thread, ARM64_LINK_REGISTER, &thread->pc); /* a PLT stub */
    else
        stepped = step_by_frame_pointer(thread);
    thread->pc &= thread->convention->address_mask;
    return stepped && thread->pc && (*stack_pointer != before || thread->pc != pc);
}

struct pms_error *pms_unwind(const struct pms_unwind_input *input, uint64_t *addresses,
                             size_t capacity, size_t *count)
{
    const struct convention *convention = &conventions[input->architecture];
    struct thread thread = {.input = input, .convention = convention};
    *count = 0;
    if (!convention->count || !sampled_register(input, convention->sampled_pc, &thread.pc))
        return NULL;
    for (unsigned i = 0; i < convention->count; i++)
        thread.known |=
            (uint32_t)sampled_register(input, convention->perf_number[i], &thread.registers[i])
            << i;
    thread.stack_start = thread.registers[convention->stack_pointer];

    for (bool exact = true; *count < capacity;) {
        uint64_t address = thread.pc - !exact, shift;
        struct pms_object *object = input->locate(input->context, address, &shift);
        if (object || !*count)
            addresses[(*count)++] = address;
        if (!object)
            break;
        const struct pms_frame_rule *rule;
        PMS_TRY(pms_object_frame_rule(object, address - shift, &rule));
        if (!step(&thread, object, rule, exact))
            break;
        exact = rule && rule->signal;
    }
    return NULL;
}
