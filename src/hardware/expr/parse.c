/* Precedence climbing. Each parse_ function leaves its value in the last step. */
#include <limits.h>

#include "base/suggest.h"
#include "hardware/expr/token.h"

#define LONGEST_QUOTE 40

struct parser {
    const char *text;
    struct pms_token token;
    struct pms_expr *expr;
    struct pms_expr_view view;
    unsigned depth;
};

static const char *const literal_names[PMS_LITERALS] = {
    [PMS_LITERAL_SMT_ON] = "smt_on",
    [PMS_LITERAL_CORE_WIDE] = "core_wide",
    [PMS_LITERAL_TARGET_CPU] = "target_cpu",
    [PMS_LITERAL_NUM_CPUS] = "num_cpus",
    [PMS_LITERAL_NUM_CPUS_ONLINE] = "num_cpus_online",
    [PMS_LITERAL_NUM_CORES] = "num_cores",
    [PMS_LITERAL_NUM_DIES] = "num_dies",
    [PMS_LITERAL_NUM_PACKAGES] = "num_packages",
    [PMS_LITERAL_SLOTS] = "slots",
    [PMS_LITERAL_HAS_PMEM] = "has_pmem",
    [PMS_LITERAL_SYSTEM_TSC_FREQ] = "system_tsc_freq",
};

const char *pms_literal_name(enum pms_literal literal)
{
    return literal_names[literal];
}

struct pms_expr_view pms_expr_view_within(struct pms_expr_view outer, struct pms_expr_view inner)
{
    if (inner.anchor != PMS_VIEW_HERE)
        return inner;
    outer.inverse ^= inner.inverse;
    return outer;
}

static void advance(struct parser *parser)
{
    parser->token = pms_token_next(parser->text, parser->token.end);
}

static int quoted_length(const struct pms_token *token)
{
    return (int)PMS_MIN(token->end - token->start, LONGEST_QUOTE);
}

static struct pms_error *expected(const struct parser *parser, const char *what)
{
    const struct pms_token *token = &parser->token;
    if (token->kind == PMS_TOKEN_END)
        return pms_error_new(PMS_ERROR_INVALID,
                             "expected %s at position %zu, where the formula ends", what,
                             token->start + 1);
    return pms_error_new(PMS_ERROR_INVALID, "expected %s at position %zu, found '%.*s'", what,
                         token->start + 1, quoted_length(token), parser->text + token->start);
}

static struct pms_error *skip(struct parser *parser, unsigned kind, const char *what)
{
    if (parser->token.kind != kind)
        return expected(parser, what);
    advance(parser);
    return NULL;
}

static struct pms_error *unknown(const struct parser *parser, const char *what, const char *prefix,
                                 const struct pms_suggestion *suggestion)
{
    const struct pms_token *token = &parser->token;
    bool near = suggestion->best[0];
    return pms_error_new(PMS_ERROR_INVALID, "unknown %s '%.*s' at position %zu%s%s%s%s", what,
                         quoted_length(token), parser->text + token->start, token->start + 1,
                         near ? "; did you mean " : "", near ? prefix : "", suggestion->best,
                         near ? "?" : "");
}

static uint32_t last_step(const struct parser *parser)
{
    return (uint32_t)parser->expr->steps.count - 1;
}

static struct pms_error *emit(struct parser *parser, struct pms_step step)
{
    return pms_vector_push(&parser->expr->steps, step);
}

/* Takes the current token as a name. */
static struct pms_error *emit_name(struct parser *parser, struct pms_expr_name name)
{
    struct pms_expr *expr = parser->expr;
    name.text = PMS_NEED(pms_token_name(&expr->arena, parser->text, &parser->token));
    name.view = parser->view;
    name.start = parser->token.start;
    name.end = parser->token.end;
    PMS_TRY(pms_vector_push(&expr->names, name));
    advance(parser);
    return emit(parser, (struct pms_step){PMS_OP_INPUT, {(uint32_t)expr->names.count - 1}});
}

static struct pms_error *parse_conditional(struct parser *parser);

static struct pms_error *parse_nested(struct parser *parser,
                                      struct pms_error *(*parse)(struct parser *))
{
    if (++parser->depth > PMS_MAX_EXPR_DEPTH)
        return pms_error_new(PMS_ERROR_LIMIT, "nested more than %d deep at position %zu",
                             PMS_MAX_EXPR_DEPTH, parser->token.start + 1);
    PMS_TRY(parse(parser));
    parser->depth--;
    return NULL;
}

static struct pms_error *parse_literal(struct parser *parser)
{
    const char *typed =
        PMS_NEED(pms_token_name(&parser->expr->arena, parser->text, &parser->token));
    typed++;
    /* Intel's way to write "not available". */
    if (pms_equal(typed, "NA")) {
        advance(parser);
        return emit(parser, (struct pms_step){PMS_OP_NUMBER, .number = __builtin_nan("")});
    }
    for (enum pms_literal literal = 0; literal < PMS_LITERALS; literal++)
        if (pms_equal_any_case(typed, literal_names[literal]))
            return emit_name(parser, (struct pms_expr_name){PMS_NAME_LITERAL, .literal = literal});
    struct pms_suggestion suggestion = {.typed = typed};
    for (enum pms_literal literal = 0; literal < PMS_LITERALS; literal++)
        pms_suggestion_offer(&suggestion, literal_names[literal]);
    return unknown(parser, "literal", "#", &suggestion);
}

static struct pms_error *parse_pair(struct parser *parser, int operation)
{
    PMS_TRY(parse_nested(parser, parse_conditional));
    uint32_t first = last_step(parser);
    PMS_TRY(skip(parser, PMS_TOKEN_COMMA, "',' and a second argument"));
    PMS_TRY(parse_nested(parser, parse_conditional));
    return emit(parser, (struct pms_step){operation, {first, last_step(parser)}});
}

static struct pms_error *parse_question(struct parser *parser, int kind)
{
    bool is_midr = kind == PMS_NAME_CPU_ID && parser->token.kind == PMS_TOKEN_NUMBER;
    if (parser->token.kind != PMS_TOKEN_NAME && !is_midr)
        return expected(parser, "a name");
    return emit_name(parser, (struct pms_expr_name){.kind = kind});
}

static struct pms_error *parse_viewed(struct parser *parser, int anchor)
{
    struct pms_expr_view outer = parser->view;
    struct pms_expr_view view = {.anchor = anchor, .inverse = anchor == PMS_VIEW_HERE};
    if (anchor > PMS_VIEW_MACHINE) {
        double number = parser->token.number;
        if (parser->token.kind != PMS_TOKEN_NUMBER || !(number <= INT_MAX) || number != (int)number)
            return expected(parser, "the number of a die, socket or node");
        view.number = (int)number;
        advance(parser);
        PMS_TRY(skip(parser, PMS_TOKEN_COMMA, "',' and a second argument"));
    }
    parser->view = pms_expr_view_within(outer, view);
    PMS_TRY(parse_nested(parser, parse_conditional));
    parser->view = outer;
    return NULL;
}

static const struct {
    const char *name;
    struct pms_error *(*parse_arguments)(struct parser *parser, int variant);
    int variant;
} functions[] = {
    {"min", parse_pair, PMS_OP_MIN},
    {"max", parse_pair, PMS_OP_MAX},
    {"d_ratio", parse_pair, PMS_OP_RATIO},
    {"source_count", parse_question, PMS_NAME_SOURCE_COUNT},
    {"aggr_nr", parse_question, PMS_NAME_AGGR_NR},
    {"enabled_time", parse_question, PMS_NAME_ENABLED_TIME},
    {"scaled", parse_question, PMS_NAME_SCALED},
    {"has_event", parse_question, PMS_NAME_HAS_EVENT},
    {"strcmp_cpuid_str", parse_question, PMS_NAME_CPU_ID},
    {"total", parse_viewed, PMS_VIEW_MACHINE},
    {"others", parse_viewed, PMS_VIEW_HERE},
    {"on_die", parse_viewed, PMS_VIEW_DIE},
    {"on_socket", parse_viewed, PMS_VIEW_SOCKET},
    {"on_node", parse_viewed, PMS_VIEW_NODE},
};

static struct pms_error *refuse_function(struct parser *parser)
{
    struct pms_suggestion suggestion = {
        .typed = PMS_NEED(pms_token_name(&parser->expr->arena, parser->text, &parser->token))};
    for (size_t i = 0; i < PMS_LENGTH(functions); i++)
        pms_suggestion_offer(&suggestion, functions[i].name);
    return unknown(parser, "function", "", &suggestion);
}

static struct pms_error *parse_call(struct parser *parser)
{
    for (size_t i = 0; i < PMS_LENGTH(functions); i++) {
        if (!pms_token_is(parser->text, &parser->token, functions[i].name))
            continue;
        advance(parser);
        advance(parser);
        PMS_TRY(functions[i].parse_arguments(parser, functions[i].variant));
        return skip(parser, PMS_TOKEN_CLOSE, "')'");
    }
    return refuse_function(parser);
}

static struct pms_error *parse_operand(struct parser *parser);

static struct pms_error *parse_signed(struct parser *parser)
{
    enum pms_expr_operation sign = parser->token.operation;
    if (sign != PMS_OP_ADD && sign != PMS_OP_SUBTRACT && sign != PMS_OP_NOT)
        return expected(parser, "a value");
    advance(parser);
    PMS_TRY(parse_nested(parser, parse_operand));
    if (sign == PMS_OP_ADD)
        return NULL;
    return emit(parser,
                (struct pms_step){sign == PMS_OP_NOT ? sign : PMS_OP_NEGATE, {last_step(parser)}});
}

static struct pms_error *parse_operand(struct parser *parser)
{
    switch (parser->token.kind) {
    case PMS_TOKEN_NUMBER:
        if (__builtin_isinf(parser->token.number))
            return expected(parser, "a smaller number");
        PMS_TRY(emit(parser, (struct pms_step){PMS_OP_NUMBER, .number = parser->token.number}));
        advance(parser);
        return NULL;
    case PMS_TOKEN_NAME:
        if (pms_token_next(parser->text, parser->token.end).kind == PMS_TOKEN_OPEN)
            return parse_call(parser);
        return emit_name(parser, (struct pms_expr_name){.kind = PMS_NAME_VALUE});
    case PMS_TOKEN_LITERAL:
        return parse_literal(parser);
    case PMS_TOKEN_OPEN:
        advance(parser);
        PMS_TRY(parse_nested(parser, parse_conditional));
        return skip(parser, PMS_TOKEN_CLOSE, "an operator or ')'");
    case PMS_TOKEN_OPERATOR:
        return parse_signed(parser);
    default:
        return expected(parser, "a value");
    }
}

static void mark_factors(struct pms_expr *expr, const struct pms_step *step)
{
    if (step->operation != PMS_OP_MULTIPLY && step->operation != PMS_OP_DIVIDE)
        return;
    for (unsigned i = 0; i < 2; i++) {
        const struct pms_step *operand = &expr->steps.items[step->operands[i]];
        if (operand->operation == PMS_OP_INPUT)
            expr->names.items[operand->operands[0]].is_factor = true;
    }
}

/* x ^ 2 and x & 0xff would give 0 or 1, where a power or a mask was meant. */
static struct pms_error *check_logic(const struct parser *parser, const struct pms_step *step)
{
    const struct pms_step *right = &parser->expr->steps.items[step->operands[1]];
    if ((step->operation != PMS_OP_XOR && step->operation != PMS_OP_AND) ||
        right->operation != PMS_OP_NUMBER || !(right->number > 0) || right->number == 1)
        return NULL;
    return pms_error_new(PMS_ERROR_INVALID,
                         "^ and & join conditions; they give neither powers nor masks of bits");
}

static struct pms_error *parse_binary(struct parser *parser, unsigned lowest)
{
    PMS_TRY(parse_operand(parser));
    while (parser->token.precedence >= lowest) {
        struct pms_step step = {parser->token.operation, {last_step(parser)}};
        unsigned precedence = parser->token.precedence;
        advance(parser);
        PMS_TRY(parse_binary(parser, precedence + 1));
        step.operands[1] = last_step(parser);
        PMS_TRY(check_logic(parser, &step));
        mark_factors(parser->expr, &step);
        PMS_TRY(emit(parser, step));
    }
    return NULL;
}

static struct pms_error *parse_conditional(struct parser *parser)
{
    PMS_TRY(parse_binary(parser, 1));
    if (parser->token.kind != PMS_TOKEN_IF)
        return NULL;
    struct pms_step step = {PMS_OP_CHOOSE, {[1] = last_step(parser)}};
    advance(parser);
    PMS_TRY(parse_binary(parser, 1));
    step.operands[0] = last_step(parser);
    PMS_TRY(skip(parser, PMS_TOKEN_ELSE, "'else'"));
    PMS_TRY(parse_nested(parser, parse_conditional));
    step.operands[2] = last_step(parser);
    return emit(parser, step);
}

struct pms_error *pms_expr_parse(const char *text, struct pms_expr *expr)
{
    expr->steps.count = expr->names.count = 0;
    pms_arena_release(&expr->arena);
    if (strnlen(text, PMS_MAX_EXPR_LENGTH + 1) > PMS_MAX_EXPR_LENGTH)
        return pms_error_new(PMS_ERROR_LIMIT, "the formula is longer than %d bytes",
                             PMS_MAX_EXPR_LENGTH);
    struct parser parser = {.text = text, .token = pms_token_next(text, 0), .expr = expr};
    PMS_TRY(parse_conditional(&parser));
    return parser.token.kind == PMS_TOKEN_END ? NULL : expected(&parser, "an operator");
}

void pms_expr_release(struct pms_expr *expr)
{
    pms_vector_release(&expr->steps);
    pms_vector_release(&expr->names);
    pms_arena_release(&expr->arena);
}
