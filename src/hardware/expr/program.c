#include "hardware/expr/program.h"

#define UNKNOWN __builtin_nan("")
#define WHOLE_LIMIT 0x1p63

static bool holds(double value)
{
    return value < 0 || value > 0;
}

static double shift(double value, double places, bool left)
{
    if (places < 0 || places > 63)
        return UNKNOWN;
    double factor = (double)(UINT64_C(1) << (unsigned)places);
    if (left)
        return value * factor;
    return value >= 0 && value < WHOLE_LIMIT ? (double)(int64_t)(value / factor) : UNKNOWN;
}

/* Of the whole parts, as in perf. */
static double remainder_of(double a, double b)
{
    if (__builtin_fabs(a) >= WHOLE_LIMIT || __builtin_fabs(b) >= WHOLE_LIMIT || !(int64_t)b)
        return UNKNOWN;
    return (double)((int64_t)a % (int64_t)b);
}

static inline double combine_known(enum pms_expr_operation operation, double a, double b)
{
    switch (operation) {
    case PMS_OP_XOR:
        return holds(a) != holds(b);
    case PMS_OP_LESS:
        return a < b;
    case PMS_OP_LESS_EQUAL:
        return a <= b;
    case PMS_OP_GREATER:
        return a > b;
    case PMS_OP_GREATER_EQUAL:
        return a >= b;
    case PMS_OP_EQUAL:
        return a == b;
    case PMS_OP_UNEQUAL:
        return a != b;
    case PMS_OP_SHIFT_LEFT:
    case PMS_OP_SHIFT_RIGHT:
        return shift(a, b, operation == PMS_OP_SHIFT_LEFT);
    case PMS_OP_REMAINDER:
        return remainder_of(a, b);
    case PMS_OP_RATIO:
        return b == 0 ? 0 : a / b;
    case PMS_OP_MIN:
        return PMS_MIN(a, b);
    case PMS_OP_MAX:
        return PMS_MAX(a, b);
    case PMS_OP_OR:
        return holds(a) || holds(b);
    default:
        return holds(a) && holds(b);
    }
}

static inline double apply(enum pms_expr_operation operation, double a, double b, double c)
{
    switch (operation) {
    case PMS_OP_ADD:
        return a + b;
    case PMS_OP_SUBTRACT:
        return a - b;
    case PMS_OP_MULTIPLY:
        return a * b;
    case PMS_OP_DIVIDE:
        return b == 0 ? UNKNOWN : a / b;
    case PMS_OP_NEGATE:
        return -a;
    case PMS_OP_NOT:
        return __builtin_isnan(a) ? a : a == 0;
    case PMS_OP_CHOOSE:
        return __builtin_isnan(a) ? a : holds(a) ? b : c;
    default:
        break;
    }
    /* One side can decide these, whatever the other is. */
    if (operation == PMS_OP_OR && (holds(a) || holds(b)))
        return 1;
    if (operation == PMS_OP_AND && (a == 0 || b == 0))
        return 0;
    return __builtin_isnan(a) || __builtin_isnan(b) ? UNKNOWN : combine_known(operation, a, b);
}

static bool same_step(const struct pms_step *a, const struct pms_step *b)
{
    return a->operation == b->operation && !memcmp(a->operands, b->operands, sizeof(a->operands)) &&
           (a->number == b->number || (__builtin_isnan(a->number) && __builtin_isnan(b->number)));
}

static struct pms_error *share(struct pms_program *program, struct pms_step step, size_t *index)
{
    uint64_t key = pms_hash_bytes(&step, sizeof(step));
    *index = pms_map_get(&program->by_content, key);
    if (*index != PMS_NONE && same_step(&program->steps.items[*index], &step))
        return NULL;
    if (program->steps.count >= UINT32_MAX)
        return pms_error_no_memory();
    *index = program->steps.count;
    PMS_TRY(pms_vector_push(&program->steps, step));
    return pms_map_put(&program->by_content, key, *index);
}

struct pms_error *pms_program_number(struct pms_program *program, double number, size_t *step)
{
    return share(program, (struct pms_step){PMS_OP_NUMBER, .number = number}, step);
}

struct pms_error *pms_program_input(struct pms_program *program, size_t input, size_t *step)
{
    return share(program, (struct pms_step){PMS_OP_INPUT, {(uint32_t)input}}, step);
}

/* Adds an operation, unless its constant operands settle it. */
static struct pms_error *fold(struct pms_program *program, struct pms_step step, size_t *index)
{
    double known[3] = {UNKNOWN, UNKNOWN, UNKNOWN};
    for (unsigned i = 0; i < pms_step_arity(&step); i++)
        if (program->steps.items[step.operands[i]].operation == PMS_OP_NUMBER)
            known[i] = program->steps.items[step.operands[i]].number;
    if (step.operation == PMS_OP_CHOOSE && !__builtin_isnan(known[0])) {
        *index = step.operands[holds(known[0]) ? 1 : 2];
        return NULL;
    }
    double value = apply(step.operation, known[0], known[1], known[2]);
    if (!__builtin_isnan(value))
        return pms_program_number(program, value, index);
    return share(program, step, index);
}

struct pms_error *pms_program_link(struct pms_program *program, const struct pms_expr *expr,
                                   const size_t *meanings, size_t *step)
{
    PMS_FREED size_t *linked = PMS_NEED(calloc(expr->steps.count, sizeof(*linked)));
    for (size_t at = 0; at < expr->steps.count; at++) {
        struct pms_step next = expr->steps.items[at];
        for (unsigned i = 0; i < pms_step_arity(&next); i++)
            next.operands[i] = (uint32_t)linked[next.operands[i]];
        if (next.operation == PMS_OP_INPUT)
            linked[at] = meanings[next.operands[0]];
        else if (next.operation == PMS_OP_NUMBER)
            PMS_TRY(share(program, next, &linked[at]));
        else
            PMS_TRY(fold(program, next, &linked[at]));
    }
    *step = linked[expr->steps.count - 1];
    return NULL;
}

static size_t unvisited_operand(const struct pms_program *program, size_t at)
{
    const struct pms_step *step = &program->steps.items[at];
    for (unsigned i = 0; i < pms_step_arity(step); i++)
        if (program->visits.items[step->operands[i]] != program->walks)
            return step->operands[i];
    return PMS_NONE;
}

struct pms_error *pms_program_slice(struct pms_program *program, size_t step,
                                    struct pms_indexes *slice)
{
    PMS_SCOPED(pms_vector_release) struct pms_indexes path = {0};
    PMS_TRY(pms_vector_resize(&program->visits, program->steps.count));
    PMS_TRY(pms_vector_push(&path, step));
    program->walks++;
    while (path.count) {
        size_t at = *pms_vector_last(&path), next = unvisited_operand(program, at);
        if (next != PMS_NONE) {
            PMS_TRY(pms_vector_push(&path, next));
            continue;
        }
        program->visits.items[at] = program->walks;
        PMS_TRY(pms_vector_push(slice, at));
        path.count--;
    }
    return NULL;
}

double pms_program_run(const struct pms_program *program, const struct pms_indexes *slice,
                       double *values)
{
    PMS_FOR_EACH (at, slice) {
        const struct pms_step *step = &program->steps.items[*at];
        const uint32_t *operands = step->operands;
        if (step->operation == PMS_OP_NUMBER)
            values[*at] = step->number;
        else if (step->operation != PMS_OP_INPUT)
            values[*at] = apply(step->operation, values[operands[0]], values[operands[1]],
                                values[operands[2]]);
    }
    return values[*pms_vector_last(slice)];
}

static size_t unknown_operand(const struct pms_step *step, const double *values)
{
    const uint32_t *operands = step->operands;
    if (step->operation == PMS_OP_CHOOSE && !__builtin_isnan(values[operands[0]]))
        return operands[holds(values[operands[0]]) ? 1 : 2];
    for (unsigned i = 0; i < pms_step_arity(step); i++)
        if (!__builtin_isfinite(values[operands[i]]))
            return operands[i];
    return PMS_NONE;
}

const struct pms_step *pms_program_blame(const struct pms_program *program, const double *values,
                                         size_t step)
{
    for (;;) {
        size_t earlier = unknown_operand(&program->steps.items[step], values);
        if (earlier == PMS_NONE)
            return &program->steps.items[step];
        step = earlier;
    }
}

void pms_program_release(struct pms_program *program)
{
    pms_vector_release(&program->steps);
    pms_map_release(&program->by_content);
    pms_vector_release(&program->visits);
}
