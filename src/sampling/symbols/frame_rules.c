#include "sampling/symbols/frame_rules.h"

#include <dwarf.h>

#include "sampling/symbols/debug_info.h"
#include "sampling/symbols/effects.h"
#include "sampling/symbols/frame_row.h"
#include "sampling/symbols/go_code.h"
#include "sampling/symbols/idioms.h"
#include "sampling/symbols/optional.h"
#include "sampling/symbols/prologue.h"

enum {
    WORD = sizeof(uint64_t),
    LONGEST_PROGRAM_START = 128,
    LONGEST_SIGNAL_RETURN = 9,
    LONGEST_FUNCTION = 64 << 10, /* without a table; its prologue is not sought further back */
    MOST_OPERATIONS = 64,
    SEARCH_STEP = 2048,
    SEARCH_OVERLAP = 32,
};

struct pms_frame_rules {
    struct pms_frame_rules_source source;
    enum pms_architecture architecture;
    struct pms_code_reader code;
    struct pms_frame_table eh_frame, debug_frame; /* the second is sought when it is needed */
    uint64_t entry;
    bool go;
    struct pms_go_code go_code;
    struct pms_intern kept;   /* rules and expressions, of which few are distinct */
    struct pms_map by_offset; /* holds the rules' addresses */
};

/* Zeroed whole, since its bytes are compared. */
union draft {
    struct pms_frame_rule rule;
    char room[sizeof(struct pms_frame_rule) + PMS_FRAME_REGISTERS * sizeof(struct pms_recipe)];
};

const struct pms_frame_rule *pms_plain_frame_rule(enum pms_frame_rule_kind kind)
{
    static const struct pms_frame_rule linked = {PMS_FRAME_LINKED}, unknown = {PMS_FRAME_UNKNOWN};
    return kind == PMS_FRAME_LINKED ? &linked : &unknown;
}

/* Spells a cell as an expression that gives a place or, if it ends by saying so, a value. */
static struct pms_error *keep_expression(struct pms_frame_rules *rules,
                                         const struct pms_frame_cell *cell, bool from_frame,
                                         struct pms_recipe *recipe)
{
    Dwarf_Op steps[MOST_OPERATIONS + 1] = {{DW_OP_call_frame_cfa}};
    size_t count = from_frame, id;
    if (cell->kind == PMS_CELL_IS_REGISTER) {
        steps[0].atom = DW_OP_regx;
        steps[0].number = cell->size;
    } else if (cell->kind == PMS_CELL_IS_OFFSET) {
        steps[count].atom = DW_OP_plus_uconst;
        steps[count++].number = cell->offset;
    } else {
        struct pms_cursor bytes = pms_cursor_over(cell->expression, cell->size);
        for (; bytes.left && count < MOST_OPERATIONS; count++) {
            Dwarf_Op step = pms_take_operation(&bytes);
            steps[count].atom = step.atom;
            steps[count].number = step.number;
            steps[count].number2 = step.number2;
        }
        if (bytes.left || bytes.overrun)
            steps[0].atom = DW_OP_hi_user; /* which cannot be evaluated */
    }
    if (cell->kind != PMS_CELL_AT_EXPRESSION)
        steps[count++].atom = DW_OP_stack_value;
    PMS_TRY(pms_intern_add(&rules->kept, steps, count * sizeof(*steps), &id));
    recipe->operations = (const Dwarf_Op *)pms_intern_text(&rules->kept, id);
    recipe->count = (uint32_t)count;
    return NULL;
}

/* Leaves the rule unknown if the function's entry cannot be read. */
static struct pms_error *digest(struct pms_frame_rules *rules,
                                const struct pms_frame_function *function, uint64_t address,
                                struct pms_frame_rule *rule)
{
    struct pms_frame_row row;
    const struct pms_frame_cell *base = &row.frame_address;
    if (function->family->return_register >= PMS_FRAME_REGISTERS ||
        !pms_frame_row_at(function, address, &row) || base->kind == PMS_CELL_SAME)
        return NULL;
    rule->return_register = (unsigned)function->family->return_register;
    rule->signal = function->family->signal;
    if (base->kind == PMS_CELL_IS_REGISTER)
        rule->frame_address =
            (struct pms_recipe){.reg = base->size, .offset = (int64_t)base->offset};
    else
        PMS_TRY(keep_expression(rules, base, false, &rule->frame_address));

    unsigned last = rules->architecture == PMS_ARCH_X86_64 ? PMS_X86_64_PC : PMS_ARM64_PC;
    for (unsigned reg = 0; reg <= last; reg++) {
        const struct pms_frame_cell *cell = &row.registers[reg];
        if (cell->kind == PMS_CELL_SAME || cell->kind == PMS_CELL_UNDEFINED)
            continue;
        struct pms_recipe *recipe = &rule->saved[rule->saved_count++];
        recipe->reg = reg;
        if (cell->kind == PMS_CELL_AT_OFFSET)
            recipe->offset = (int64_t)cell->offset;
        else
            PMS_TRY(keep_expression(rules, cell, true, recipe));
        rule->has_expressions |= recipe->operations != NULL;
    }
    rule->outermost = row.registers[rule->return_register].kind == PMS_CELL_UNDEFINED;
    rule->kind = PMS_FRAME_DESCRIBED;
    return NULL;
}

static struct pms_error *find_in_tables(struct pms_frame_rules *rules, uint64_t address,
                                        struct pms_frame_function *function)
{
    struct pms_frame_table *debug_frame = &rules->debug_frame;
    PMS_TRY(pms_frame_table_find(&rules->eh_frame, address, function));
    if (function->family || rules->go || !rules->source.find_debug_frame)
        return NULL;
    if (!debug_frame->debug) {
        PMS_TRY(rules->source.find_debug_frame(rules->source.context, &debug_frame->bytes));
        debug_frame->debug = true;
        PMS_TRY(pms_frame_table_sort(debug_frame));
    }
    return pms_frame_table_find(debug_frame, address, function);
}

static struct pms_error *has_table(struct pms_frame_rules *rules, uint64_t address, bool *has)
{
    struct pms_frame_function function;
    PMS_TRY(find_in_tables(rules, address, &function));
    *has = function.family;
    return NULL;
}

static size_t read_some_code(const void *context, uint64_t offset, void *bytes, size_t size)
{
    const struct pms_frame_rules *rules = context;
    size_t file_size;
    if (rules->source.fd >= 0) {
        ssize_t got =
            offset > INT64_MAX - size ? 0 : pread(rules->source.fd, bytes, size, (off_t)offset);
        return (size_t)PMS_MAX(got, 0);
    }
    const char *file = elf_rawfile(rules->source.elf, &file_size);
    if (!file || offset >= file_size)
        return 0;
    size = PMS_MIN(size, file_size - offset);
    memcpy(bytes, file + offset, size);
    return size;
}

static bool read_code(const struct pms_frame_rules *rules, uint64_t offset, void *bytes,
                      size_t size)
{
    return read_some_code(rules, offset, bytes, size) == size;
}

/* The kernel has put the interrupted registers on the stack, in its struct sigcontext. */
static void describe_signal_return(enum pms_architecture architecture, struct pms_frame_rule *rule)
{
    enum { X86_64_CONTEXT = 40, ARM64_CONTEXT = 312 };
    static const uint8_t x86_order[] = {8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16};
    bool x86 = architecture == PMS_ARCH_X86_64;
    rule->kind = PMS_FRAME_DESCRIBED;
    rule->signal = true;
    rule->return_register = x86 ? PMS_X86_64_PC : PMS_ARM64_PC;
    rule->frame_address.reg = x86 ? PMS_X86_64_STACK_POINTER : PMS_ARM64_STACK_POINTER;
    for (unsigned i = 0; i <= rule->return_register; i++)
        rule->saved[rule->saved_count++] =
            (struct pms_recipe){.reg = x86 ? x86_order[i] : i,
                                .offset = (x86 ? X86_64_CONTEXT : ARM64_CONTEXT) + i * WORD};
}

/*
 * A handler returns to its start, so the byte before that is asked about too. While the kernel is
 * at work on it, the thread stands just after its end, where another function might begin.
 */
static bool in_signal_return(const struct pms_frame_rules *rules, uint64_t offset)
{
    unsigned char code[LONGEST_SIGNAL_RETURN + 1 + PMS_LONGEST_INSTRUCTION];
    size_t last = rules->architecture == PMS_ARCH_X86_64 ? LONGEST_SIGNAL_RETURN : WORD;
    memset(code, 0, sizeof(code));
    if (read_some_code(rules, offset - last, code, sizeof(code)) <= last)
        return false;
    for (size_t at = 1; at <= last + 1; at++)
        if (pms_is_signal_return(rules->architecture, code + at))
            return true;
    if (!pms_is_signal_return(rules->architecture, code))
        return false;
    struct pms_instruction next;
    pms_decode(rules->architecture, code + last, &next);
    return next.flow == PMS_FLOW_PADS || next.flow == PMS_FLOW_STOPS;
}

/* Finds the nearest setting of the frame pointer before the address, if it may lead there; or 0. */
static struct pms_error *find_frame_setup(struct pms_frame_rules *rules, uint64_t offset,
                                          uint64_t address, uint64_t *setup)
{
    unsigned char code[SEARCH_STEP + SEARCH_OVERLAP];
    *setup = 0;
    for (uint64_t back = 0; back < PMS_MIN(offset, (uint64_t)LONGEST_FUNCTION);
         back += SEARCH_STEP) {
        uint64_t end = offset - back, start = (end - PMS_MIN(end, sizeof(code)) + 3) / 4 * 4;
        if (!read_code(rules, start, code, end - start))
            return NULL;
        size_t found = pms_last_frame_setup(rules->architecture, code, end - start);
        if (found != PMS_NONE) {
            bool described;
            PMS_TRY(has_table(rules, address - offset + start + found, &described));
            if (!described && pms_may_lead_to(&rules->code, start + found, offset))
                *setup = start + found;
            return NULL;
        }
    }
    return NULL;
}

static struct pms_error *in_program_start(struct pms_frame_rules *rules, uint64_t offset,
                                          uint64_t address, bool *inside)
{
    unsigned char code[PMS_CODE_GLIMPSE];
    uint64_t into = address - rules->entry;
    bool described = true;
    if (into < LONGEST_PROGRAM_START && read_code(rules, offset - into, code, sizeof(code)) &&
        pms_is_program_start(rules->architecture, code))
        PMS_TRY(has_table(rules, rules->entry, &described));
    *inside = !described;
    return NULL;
}

/* A rule's `locals`, for a frame that ends with the saved frame pointer and the return address. */
static uint32_t locals_below_link(const struct pms_frame_rules *rules,
                                  const struct pms_frame_rule *rule)
{
    enum { LINK_SIZE = 16 };
    const struct pms_recipe *end = &rule->frame_address;
    bool is_sized = rules->architecture == PMS_ARCH_X86_64 &&
                    end->reg != PMS_X86_64_FRAME_POINTER && end->offset >= LINK_SIZE &&
                    end->offset < UINT32_MAX;
    return is_sized ? (uint32_t)(end->offset - LINK_SIZE + 1) : 0;
}

/*
 * Go keeps frame pointers, and they lead from the scheduler's stack back to the goroutine's. Its
 * .debug_frame does not, and leads to stale frames. A few of its callers have no frame at all.
 */
static void infer_go_caller(const struct pms_frame_rules *rules, uint64_t back,
                            struct pms_frame_rule *rule)
{
    if (!pms_follow_to_return(&rules->code, back, true, rule))
        *rule = (struct pms_frame_rule){PMS_FRAME_LINKED};
    else if (rule->saved_count > 1)
        *rule = (struct pms_frame_rule){PMS_FRAME_LINKED, .locals = locals_below_link(rules, rule)};
}

/*
 * Code with a frame pointer may push as it likes, so that goes first, unless a later prologue saves
 * the register like any other.
 */
static struct pms_error *infer_from_prologue(struct pms_frame_rules *rules, uint64_t offset,
                                             uint64_t address, bool in_call,
                                             struct pms_frame_rule *rule)
{
    uint64_t setup, start;
    PMS_TRY(find_frame_setup(rules, offset, address, &setup));
    rule->kind = setup ? PMS_FRAME_LINKED : PMS_FRAME_UNKNOWN;
    union draft draft = {.room = {0}};
    draft.rule.inferred = true;
    if (!pms_follow_from_start(&rules->code, offset + in_call, in_call, &draft.rule, &start))
        return NULL;
    bool preferred = !setup, described;
    for (size_t i = 0; i < draft.rule.saved_count; i++)
        preferred |= start > setup && draft.rule.saved[i].reg == PMS_X86_64_FRAME_POINTER;
    PMS_TRY(has_table(rules, address - offset + start, &described));
    if (preferred && !described)
        memcpy(rule, &draft, sizeof(draft));
    return NULL;
}

static bool in_thread_start(const struct pms_frame_rules *rules, uint64_t back)
{
    unsigned char code[PMS_CODE_GLIMPSE];
    return read_code(rules, back - sizeof(code), code, sizeof(code)) &&
           pms_ends_thread_start(rules->architecture, code);
}

static bool follows_clone(const struct pms_frame_rules *rules, uint64_t offset)
{
    enum { CALL_SIZE = 2 };
    unsigned char code[PMS_CODE_GLIMPSE];
    return read_code(rules, offset - CALL_SIZE, code, sizeof(code)) &&
           pms_is_clone_call(rules->architecture, code);
}

static struct pms_error *infer(struct pms_frame_rules *rules, uint64_t offset, uint64_t address,
                               bool in_call, struct pms_frame_rule *rule)
{
    enum pms_go_kind go = rules->go ? pms_go_kind_at(&rules->go_code, address) : PMS_GO_FOREIGN;
    bool linked = !rules->source.elf || go != PMS_GO_FOREIGN;
    rule->inferred = true;
    PMS_TRY(in_program_start(rules, offset, address, &rule->outermost));
    rule->outermost |= go == PMS_GO_BOTTOM ||
                       (in_call && (go == PMS_GO_SWITCH || in_thread_start(rules, offset + 1)));
    if (rule->outermost) {
        rule->kind = PMS_FRAME_DESCRIBED;
    } else if (in_signal_return(rules, offset)) {
        describe_signal_return(rules->architecture, rule);
    } else if (go != PMS_GO_FOREIGN && in_call) {
        infer_go_caller(rules, offset + 1, rule);
    } else if (!pms_follow_to_return(&rules->code, offset + in_call, in_call, rule)) {
        rule->kind = linked ? PMS_FRAME_LINKED : PMS_FRAME_UNKNOWN;
        if (!linked)
            PMS_TRY(infer_from_prologue(rules, offset, address, in_call, rule));
    }
    rule->after_clone = !in_call && follows_clone(rules, offset);
    return NULL;
}

/* What the prologue takes from the stack after it sets the frame pointer, plus one; or 0. */
static uint32_t follow_prologue(const unsigned char *code, size_t size)
{
    int64_t locals = 0;
    bool reserved = false;
    struct pms_instruction next;
    for (size_t at = 0; at + PMS_LONGEST_INSTRUCTION <= size; at += next.size) {
        pms_decode_x86_64(code + at, &next);
        const struct pms_register_effect *move = pms_moves_stack(&next, true);
        if (next.flow != PMS_FLOW_CONTINUES && next.flow != PMS_FLOW_BRANCHES &&
            next.flow != PMS_FLOW_PADS)
            break;
        if (!move)
            continue;
        bool pushes = next.effect_count > 1;
        if (move->kind != PMS_EFFECT_SET || move->base != move->reg)
            return 0;
        if (move->offset > 0 || (pushes && reserved)) /* an epilogue, or a call's arguments */
            break;
        locals -= move->offset;
        reserved |= !pushes;
    }
    return locals < UINT32_MAX ? (uint32_t)locals + 1 : 0;
}

/* Lets a frame be left without its frame pointer, which /proc does not tell of a waiting thread. */
static uint32_t measure_locals(const struct pms_frame_rules *rules, uint64_t offset)
{
    enum { STEP = 512, FURTHEST = 32 * STEP };
    unsigned char code[STEP + SEARCH_OVERLAP];
    for (uint64_t back = 0; back < PMS_MIN(offset, (uint64_t)FURTHEST); back += STEP) {
        uint64_t end = offset - back, start = end - PMS_MIN(end, sizeof(code));
        if (!read_code(rules, start, code, end - start))
            return 0;
        size_t setup = pms_last_frame_setup(rules->architecture, code, end - start);
        if (setup != PMS_NONE)
            return follow_prologue(code, read_some_code(rules, start + setup, code, STEP / 2));
    }
    return 0;
}

static struct pms_error *make_rule(struct pms_frame_rules *rules, uint64_t offset, bool in_call,
                                   struct pms_frame_rule *rule)
{
    rule->kind = PMS_FRAME_UNKNOWN;
    PMS_FOR_EACH (segment, rules->source.segments) {
        if (offset - segment->offset >= segment->size)
            continue;
        uint64_t address = offset - segment->offset + segment->address;
        struct pms_frame_function function;
        PMS_TRY(find_in_tables(rules, address, &function));
        if (!function.family)
            return infer(rules, offset, address, in_call, rule);
        PMS_TRY(digest(rules, &function, address, rule));
        if (rules->architecture == PMS_ARCH_X86_64 && !rules->source.without_locals &&
            !rule->frame_address.operations && rule->frame_address.reg == PMS_X86_64_FRAME_POINTER)
            rule->locals = measure_locals(rules, offset);
        /* Older arm64 kernels describe their trampoline in a way that skips the interrupted
         * function. */
        if (rule->signal && rules->architecture == PMS_ARCH_ARM64 &&
            in_signal_return(rules, offset)) {
            memset(rule, 0, sizeof(*rule));
            describe_signal_return(rules->architecture, rule);
        }
        break;
    }
    return NULL;
}

struct pms_error *pms_frame_rules_at(struct pms_frame_rules *rules, uint64_t offset, bool in_call,
                                     const struct pms_frame_rule **rule)
{
    size_t remembered = pms_map_get(&rules->by_offset, offset), id;
    if (remembered != PMS_NONE) {
        *rule = (const struct pms_frame_rule *)remembered;
        return NULL;
    }
    union draft draft = {.room = {0}};
    PMS_TRY_READING(rules->source.path, make_rule(rules, offset, in_call, &draft.rule));
    size_t size = sizeof(draft.rule) + draft.rule.saved_count * sizeof(struct pms_recipe);
    PMS_TRY(pms_intern_add(&rules->kept, &draft, size, &id));
    *rule = (const struct pms_frame_rule *)pms_intern_text(&rules->kept, id);
    return pms_map_put(&rules->by_offset, offset, (size_t)*rule);
}

struct pms_error *pms_frame_rules_new(const struct pms_frame_rules_source *source,
                                      struct pms_frame_rules **made)
{
    struct pms_frame_rules *rules = *made = PMS_NEED(calloc(1, sizeof(*rules)));
    rules->source = *source;
    GElf_Ehdr file;
    errno = 0;
    if (gelf_getehdr(source->elf, &file)) {
        rules->architecture = file.e_machine == EM_X86_64 ? PMS_ARCH_X86_64 : PMS_ARCH_ARM64;
        rules->entry = file.e_entry;
        rules->go = pms_elf_has(source->elf, ".go.buildinfo");
    }
    rules->code = (struct pms_code_reader){rules->architecture, read_some_code, rules};
    PMS_TRY(pms_mishap_reading(source->path));
    if (source->elf)
        PMS_TRY_READING(source->path, pms_frame_table_of_file(&rules->eh_frame, source->elf,
                                                              source->fd, source->segments));
    if (rules->go)
        PMS_TRY_READING(source->path, pms_go_code_read(source->elf, &rules->go_code));
    return NULL;
}

void pms_frame_rules_free(struct pms_frame_rules *rules)
{
    if (!rules)
        return;
    pms_frame_table_release(&rules->eh_frame);
    pms_frame_table_release(&rules->debug_frame);
    pms_vector_release(&rules->go_code);
    pms_intern_release(&rules->kept);
    pms_map_release(&rules->by_offset);
    free(rules);
}

static struct pms_error *find_object_debug_frame(void *context, struct pms_cursor *debug_frame)
{
    Elf *elf;
    PMS_TRY(pms_locate_section(context, ".debug_frame", &elf));
    if (!elf)
        return NULL;
    struct pms_debug_info *info;
    PMS_TRY(pms_object_debug_info(context, &info));
    *debug_frame = pms_section_bytes(dwarf_getelf(info->dwarf), ".debug_frame");
    return NULL;
}

static struct pms_error *find_object_rule(struct pms_object *object, uint64_t offset, bool in_call,
                                          const struct pms_frame_rule **rule)
{
    uint64_t address;
    PMS_TRY(pms_object_address(object, offset, &address)); /* finds the file and its segments */
    if (object->kind == PMS_OBJECT_JIT)
        return pms_jit_code_rule(&object->jit, address, in_call, rule);
    if (!object->frame_rules) {
        PMS_TRY(pms_map_located(object));
        const struct pms_frame_rules_source source = {
            object->path, object->binary, -1, &object->segments, find_object_debug_frame, object};
        PMS_TRY(pms_frame_rules_new(&source, &object->frame_rules));
    }
    return object->segments.count ? pms_frame_rules_at(object->frame_rules, offset, in_call, rule)
                                  : NULL;
}

struct pms_error *pms_object_frame_rule(struct pms_object *object, uint64_t offset, bool in_call,
                                        const struct pms_frame_rule **rule)
{
    uint64_t place = offset * 2 + in_call;
    size_t remembered = pms_map_get(&object->rule_by_place, place);
    *rule = remembered == PMS_NONE ? pms_plain_frame_rule(PMS_FRAME_LINKED)
                                   : (const struct pms_frame_rule *)remembered;
    if (remembered != PMS_NONE || object->symbols->options.digest)
        return NULL;
    PMS_TRY(find_object_rule(object, offset, in_call, rule));
    return pms_map_put(&object->rule_by_place, place, (size_t)*rule);
}
