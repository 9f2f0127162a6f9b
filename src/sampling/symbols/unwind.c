#include "sampling/symbols/unwind.h"

#include <dwarf.h>
#include <sys/utsname.h>

enum { WORD = sizeof(uint64_t), EXPRESSION_DEPTH = 16 };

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
                         PMS_X86_64_STACK_POINTER,
                         PMS_X86_64_FRAME_POINTER,
                         UINT64_MAX},
    [PMS_ARCH_ARM64] = {0x1ffffffff,
                        32,
                        32,
                        {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                         16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31},
                        PMS_ARM64_STACK_POINTER,
                        PMS_ARM64_FRAME_POINTER,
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
    uint64_t known;                  /* a bit for each register */
    bool interrupted;                /* at `pc`, which is then no return address */
    bool untabled;                   /* the last frame had no unwind table */
    const struct pms_far_stack *far; /* once it is known to hold */
    uint64_t slot; /* of the last frame's return address, where a table tells it; or 0 */
    bool slot_missing;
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

uint64_t pms_unwind_stack_pointer(const struct pms_unwind_input *input)
{
    const struct convention *convention = &conventions[input->architecture];
    uint64_t value = 0;
    sampled_register(input, convention->perf_number[convention->stack_pointer], &value);
    return value;
}

static bool read_register(const struct thread *thread, uint64_t number, uint64_t *value)
{
    if (number >= PMS_FRAME_REGISTERS || !(thread->known >> number & 1))
        return false;
    *value = thread->registers[number];
    return true;
}

static bool read_word(const void *bytes, uint64_t size, uint64_t at, uint64_t *value)
{
    if (at >= size || size - at < sizeof(*value))
        return false;
    memcpy(value, (const char *)bytes + at, sizeof(*value));
    return true;
}

static inline bool read_stack(const struct thread *thread, uint64_t address, uint64_t *value)
{
    const struct pms_unwind_input *input = thread->input;
    const struct pms_far_stack *far = thread->far;
    return read_word(input->stack, input->stack_size, address - thread->stack_start, value) ||
           (far && read_word(far->bytes, far->size, address - far->start, value));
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
    if (address < thread->stack_start && thread->interrupted &&
        thread->registers[thread->convention->stack_pointer] == thread->stack_start)
        return read_register(thread, recipe->reg, value);
    return read_stack(thread, address, value);
}

static void set_register(struct thread *thread, unsigned number, uint64_t value)
{
    thread->registers[number] = value;
    thread->known |= UINT64_C(1) << number;
}

static void forget_register(struct thread *thread, unsigned number)
{
    thread->known &= ~(UINT64_C(1) << number);
}

static bool is_arm64(const struct thread *thread)
{
    return thread->input->architecture == PMS_ARCH_ARM64;
}

/* Whether the frame pointer points at the caller's and at the return address, and where they lie.
 */
static bool has_frame_record(const struct thread *thread, const struct pms_frame_rule *rule,
                             int64_t *offset)
{
    const struct pms_recipe *base = &rule->frame_address, *end = rule->saved + rule->saved_count;
    unsigned frame_pointer = thread->convention->frame_pointer;
    const struct pms_recipe *link = rule->saved, *back = rule->saved;
    while (link < end && link->reg != frame_pointer)
        link++;
    while (back < end && back->reg != rule->return_register)
        back++;
    if (link == end || back == end || link->operations || back->operations || base->operations ||
        (uint64_t)back->offset - (uint64_t)link->offset != WORD)
        return false;
    *offset = link->offset;
    /* arm64's tables go by the stack pointer even where there is a frame pointer. */
    return base->reg == frame_pointer ? (uint64_t)base->offset + (uint64_t)link->offset == 0
                                      : is_arm64(thread);
}

/* /proc does not tell a waiting thread's frame pointer, but the size of its frame may. */
static uint64_t known_frame_pointer(const struct thread *thread, const struct pms_frame_rule *rule,
                                    uint64_t value)
{
    return value == PMS_UNKNOWN_REGISTER && rule->locals
               ? thread->registers[thread->convention->stack_pointer] + rule->locals - 1
               : value;
}

static bool find_frame(const struct thread *thread, const struct pms_frame_rule *rule,
                       uint64_t *frame)
{
    const struct pms_recipe *base = &rule->frame_address;
    if (base->operations)
        return evaluate(thread, base, 0, frame);
    if (read_register(thread, base->reg, frame)) {
        *frame = known_frame_pointer(thread, rule, *frame) + (uint64_t)base->offset;
        return true;
    }
    int64_t record;
    return has_frame_record(thread, rule, &record) &&
           read_register(thread, thread->convention->frame_pointer, frame) &&
           (*frame -= (uint64_t)record, true);
}

/* Where the frame has its return address, or 0. */
static uint64_t return_slot(const struct pms_frame_rule *rule, uint64_t frame)
{
    for (size_t i = 0; i < rule->saved_count && !rule->signal; i++)
        if (rule->saved[i].reg == rule->return_register && !rule->saved[i].operations)
            return frame + (uint64_t)rule->saved[i].offset;
    return 0;
}

/* Any recipe may need the registers as they are, so none is changed until all are worked out. */
static void recover_all(struct thread *thread, const struct pms_frame_rule *rule, uint64_t frame)
{
    uint64_t values[PMS_FRAME_REGISTERS], recovered = 0;
    for (size_t i = 0; i < rule->saved_count; i++)
        recovered |= (uint64_t)recover(thread, &rule->saved[i], frame, &values[i]) << i;
    set_register(thread, thread->convention->stack_pointer, frame);
    /* A function that has made a call has lost the address that it was called from. */
    if (!thread->interrupted)
        forget_register(thread, rule->return_register);
    for (size_t i = 0; i < rule->saved_count; i++) {
        if (recovered >> i & 1)
            set_register(thread, rule->saved[i].reg, values[i]);
        else
            forget_register(thread, rule->saved[i].reg);
    }
}

/* The same for nearly every caller, whose registers lie at plain offsets. Gives return_slot(). */
static uint64_t load_all(struct thread *thread, const struct pms_frame_rule *rule, uint64_t frame)
{
    uint64_t slot = 0;
    set_register(thread, thread->convention->stack_pointer, frame);
    uint64_t known = thread->known & ~(UINT64_C(1) << rule->return_register);
    for (const struct pms_recipe *recipe = rule->saved, *end = recipe + rule->saved_count;
         recipe < end; recipe++) {
        uint64_t address = frame + (uint64_t)recipe->offset, bit = UINT64_C(1) << recipe->reg;
        slot = recipe->reg == rule->return_register ? address : slot;
        known = read_stack(thread, address, &thread->registers[recipe->reg]) ? known | bit
                                                                             : known & ~bit;
    }
    thread->known = known;
    return slot;
}

static bool step_by_rule(struct thread *thread, const struct pms_frame_rule *rule)
{
    const struct pms_unwind_input *input = thread->input;
    uint64_t frame, slot;
    if (!find_frame(thread, rule, &frame))
        return false;
    for (size_t i = 0; i < input->far_count; i++)
        if (return_slot(rule, frame) == input->far[i]->slot)
            thread->far = input->far[i];
    if (thread->interrupted || rule->signal || rule->has_expressions) {
        slot = return_slot(rule, frame);
        recover_all(thread, rule, frame);
    } else {
        slot = load_all(thread, rule, frame);
    }
    thread->slot = rule->inferred ? 0 : slot;
    thread->slot_missing = !read_register(thread, rule->return_register, &thread->pc);
    return !thread->slot_missing;
}

/* Both architectures link frames the same way, but on arm64 the link need not be at the top. */
static bool step_by_frame_pointer(struct thread *thread, const struct pms_frame_rule *rule)
{
    const struct convention *convention = thread->convention;
    uint64_t link, next;
    if (!read_register(thread, convention->frame_pointer, &link))
        return false;
    link = known_frame_pointer(thread, rule, link);
    if (link % WORD || link < thread->registers[convention->stack_pointer] ||
        !read_stack(thread, link, &next) || !read_stack(thread, link + WORD, &thread->pc))
        return false;
    thread->known = 0;
    set_register(thread, convention->frame_pointer, next);
    set_register(thread, convention->stack_pointer, link + WORD + WORD);
    if (is_arm64(thread))
        forget_register(thread, convention->stack_pointer);
    return true;
}

/*
 * Python names a function by calling its interpreter through a generated stub. On x86-64 the stub
 * only aligns the stack, and in most builds it does so without a frame pointer.
 */
static bool step_over_python_stub(struct thread *thread, uint64_t callee)
{
    enum { STUB_FRAME = 2 * WORD };
    const struct pms_unwind_input *input = thread->input;
    const struct convention *convention = thread->convention;
    uint64_t *link = &thread->registers[convention->frame_pointer], back;
    uint64_t frame = (thread->registers[convention->stack_pointer] + STUB_FRAME) & -STUB_FRAME;
    if (is_arm64(thread) || !input->is_python ||
        !(thread->interrupted || (!thread->untabled && input->is_python(input->context, callee))) ||
        !read_stack(thread, frame - WORD, &back) || !input->is_python(input->context, back) ||
        (*link == frame - STUB_FRAME && !read_stack(thread, *link, link)))
        return false;
    set_register(thread, convention->stack_pointer, frame);
    thread->pc = back;
    thread->slot = 0;
    thread->interrupted = thread->untabled = false;
    return true;
}

static bool step(struct thread *thread, const struct pms_frame_rule *rule)
{
    const uint64_t *stack_pointer = &thread->registers[thread->convention->stack_pointer];
    uint64_t pc = thread->pc, before = *stack_pointer;
    thread->slot = 0;
    bool stepped = rule->kind == PMS_FRAME_DESCRIBED
                       ? step_by_rule(thread, rule)
                       : rule->kind == PMS_FRAME_LINKED && step_by_frame_pointer(thread, rule);
    thread->pc &= thread->convention->address_mask;
    thread->interrupted = rule->signal;
    thread->untabled = rule->inferred || rule->kind == PMS_FRAME_LINKED;
    return stepped && (*stack_pointer != before || thread->pc != pc);
}

/* Adds the present frame. `*rule` is NULL where there is no code or no room. */
static inline struct pms_error *add_frame(const struct thread *thread, struct pms_unwound *chain,
                                          const struct pms_frame_rule **rule)
{
    uint64_t address = thread->pc - !thread->interrupted;
    *rule = NULL;
    if (chain->count == chain->capacity)
        return NULL;
    PMS_TRY(thread->input->find_rule(thread->input->context, address, !thread->interrupted, rule));
    /* No call comes before the code to which a signal handler returns. */
    if (*rule || !chain->count) {
        if (chain->slots)
            chain->slots[chain->count] = 0;
        chain->addresses[chain->count++] = *rule && (*rule)->signal ? thread->pc : address;
    }
    uint64_t result;
    chain->whole = *rule && ((*rule)->outermost || ((*rule)->after_clone &&
                                                    read_register(thread, 0, &result) && !result));
    return NULL;
}

static bool is_linked(const struct thread *thread, const struct pms_frame_rule *rule)
{
    int64_t offset;
    return rule->kind == PMS_FRAME_LINKED ||
           (rule->kind == PMS_FRAME_DESCRIBED && has_frame_record(thread, rule, &offset));
}

/*
 * Goes on past the copy with the kernel's walk, if that passed through the frame record at `link`,
 * and for as long as each function is known to keep one.
 */
static struct pms_error *follow_walk(struct thread *thread, uint64_t link,
                                     struct pms_unwound *chain)
{
    const struct pms_unwind_input *input = thread->input;
    uint64_t mask = thread->convention->address_mask, at, back;
    size_t index = 1;
    if (!sampled_register(input, thread->convention->perf_number[thread->convention->frame_pointer],
                          &at))
        return NULL;
    for (; at != link; index++)
        if (index >= input->walked_count || !read_stack(thread, at + WORD, &back) ||
            (back & mask) != (input->walked[index] & mask) || !read_stack(thread, at, &at))
            return NULL;
    for (thread->interrupted = false; index < input->walked_count; index++) {
        const struct pms_frame_rule *rule;
        thread->pc = input->walked[index] & mask;
        PMS_TRY(add_frame(thread, chain, &rule));
        if (!rule || rule->outermost || !is_linked(thread, rule))
            return NULL;
    }
    chain->walk_ended = true;
    return NULL;
}

/* False without the instruction pointer. */
static bool take_registers(struct thread *thread)
{
    const struct convention *convention = thread->convention;
    const char *next = thread->input->registers;
    uint64_t mask = thread->input->register_mask, sampled[64];
    for (uint64_t left = mask; left; left &= left - 1, next += WORD)
        memcpy(&sampled[__builtin_ctzll(left)], next, WORD);
    for (unsigned i = 0; i < convention->count; i++)
        if (mask >> convention->perf_number[i] & 1)
            set_register(thread, i, sampled[convention->perf_number[i]]);
    return sampled_register(thread->input, convention->sampled_pc, &thread->pc);
}

struct pms_error *pms_unwind(const struct pms_unwind_input *input, struct pms_unwound *chain)
{
    const struct convention *convention = &conventions[input->architecture];
    struct thread thread = {.input = input, .convention = convention, .interrupted = true};
    *chain = (struct pms_unwound){chain->addresses, chain->capacity, chain->slots};
    if (!convention->count || !take_registers(&thread))
        return NULL;
    chain->stack_start = thread.stack_start = thread.registers[convention->stack_pointer];

    for (;;) {
        const struct pms_frame_rule *rule;
        PMS_TRY(add_frame(&thread, chain, &rule));
        if (chain->whole && !rule->inferred)
            read_register(&thread, convention->stack_pointer, &chain->stack_top);
        if (!rule || chain->whole)
            return NULL;
        if (rule->kind == PMS_FRAME_LINKED &&
            step_over_python_stub(&thread, chain->addresses[PMS_MAX(chain->count, 2) - 2]))
            continue;
        uint64_t link = 0;
        bool has_link = read_register(&thread, convention->frame_pointer, &link);
        /* A thread starts with a frame pointer of 0, but x86-64 has other uses for the register. */
        bool links =
            is_arm64(&thread) ? rule->kind != PMS_FRAME_DESCRIBED : rule->kind == PMS_FRAME_LINKED;
        chain->whole = links && thread.untabled && has_link && !link;
        if (chain->whole)
            return NULL;
        bool stepped = step(&thread, rule);
        if (chain->slots)
            chain->slots[chain->count - 1] = thread.slot;
        chain->missing_slot = thread.slot_missing ? thread.slot : 0;
        if (!stepped)
            return has_link && is_linked(&thread, rule) ? follow_walk(&thread, link, chain) : NULL;
        chain->whole = !thread.pc && !thread.untabled && !rule->signal;
        if (!thread.pc)
            return NULL;
    }
}
