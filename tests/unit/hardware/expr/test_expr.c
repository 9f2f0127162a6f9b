#include "check.h"

#include "hardware/expr/program.h"

#define UNKNOWN __builtin_nan("")

/* The inputs are named a, b, c, z and u. */
static const char input_names[] = "abczu";
static const double input_values[] = {12, 5, -3, 0, UNKNOWN};

struct outcome {
    double value;
    char needs[8];
    struct pms_step blamed;
};

static struct outcome evaluate(const char *text)
{
    PMS_SCOPED(pms_expr_release) struct pms_expr expr = {0};
    PMS_SCOPED(pms_program_release) struct pms_program program = {0};
    PMS_SCOPED(pms_vector_release) struct pms_indexes slice = {0};
    assert_ok(pms_expr_parse(text, &expr));
    PMS_FREED size_t *meanings = calloc(expr.names.count + 1, sizeof(*meanings));
    for (size_t i = 0; i < expr.names.count; i++) {
        const char *name = strchr(input_names, expr.names.items[i].text[0]);
        assert_ok(pms_program_input(&program, (size_t)(name - input_names), &meanings[i]));
    }
    size_t root;
    assert_ok(pms_program_link(&program, &expr, meanings, &root));
    PMS_FREED double *values = calloc(program.steps.count, sizeof(*values));
    struct outcome outcome = {0};
    assert_ok(pms_program_slice(&program, root, &slice));
    PMS_FOR_EACH (at, &slice) {
        const struct pms_step *step = &program.steps.items[*at];
        if (step->operation == PMS_OP_INPUT) {
            values[*at] = input_values[step->operands[0]];
            outcome.needs[strlen(outcome.needs)] = input_names[step->operands[0]];
        }
    }
    outcome.value = pms_program_run(&program, &slice, values);
    if (__builtin_isnan(outcome.value))
        outcome.blamed = *pms_program_blame(&program, values, root);
    return outcome;
}

static void assert_value(const char *text, double expected)
{
    double value = evaluate(text).value;
    if (value != expected && !(__builtin_isnan(value) && __builtin_isnan(expected)))
        fail_msg("%s gives %g, not %g", text, value, expected);
}

TEST(operators_bind_as_in_perf)
{
    const struct {
        const char *text;
        double value;
    } cases[] = {
        {"a - b - c", 10},
        {"a + b * c", -3},
        {"a / 4 / 2", 1.5},
        {"-a % b", -2},
        {"- -a", 12},
        {"1 | 0 ^ 1", 1},
        {"0 | 1 ^ 1", 0},
        {"1 ^ 1 & 0", 1},
        {"a & b", 1},
        {"a > b & b > a", 0},
        {"a + 1 > b * 3", 0},
        {"a >= 12", 1},
        {"a > = 12", 1},
        {"a <= 11", 0},
        {"a == 12 && b != 5 || !z", 1},
        {"a << 1 + 1", 48},
        {"b >> 1", 2},
        {"1 if z else 2 if z else 3", 3},
        {"a + 1 if b > c else 0", 13},
        {"min(a, b) + max(c, z)", 5},
        {"max(a if z else b, 1)", 5},
        {"d_ratio(a, z)", 0},
        {"d_ratio(a, 8)", 1.5},
        {"1e3 + 2.5e-1 + .5 + 1E+1 + 0x10 + 1.", 1027.75},
    };
    for (size_t i = 0; i < PMS_LENGTH(cases); i++)
        assert_value(cases[i].text, cases[i].value);
}

TEST(an_unknown_value_never_becomes_a_number)
{
    const char *cases[] = {"max(u, 0)", "max(0, u)", "min(u, 1)",     "d_ratio(u, z)",
                           "u > 1",     "u * 0",     "1 if u else 2", "a / z",
                           "a % z",     "!u",        "u ^ 1",         "u | 0",
                           "u & 1",     "NaN",       "#NA",           "max(a / z, 0)"};
    for (size_t i = 0; i < PMS_LENGTH(cases); i++)
        assert_value(cases[i], UNKNOWN);
    assert_value("u | a", 1);
    assert_value("u & z", 0);
    assert_value("a if b else u", 12);
}

TEST(constant_conditions_drop_their_dead_inputs)
{
    assert_string_equal(evaluate("a if 2 > 1 else u").needs, "a");
    assert_string_equal(evaluate("u if 0 & z else b + a + b").needs, "ba");
    assert_string_equal(evaluate("a if z else b").needs, "zab");
}

TEST(blame_follows_the_branch_taken)
{
    assert_int_equal(evaluate("u if z else 1 + a / z").blamed.operation, PMS_OP_DIVIDE);
    struct pms_step blamed = evaluate("b * max(a, u)").blamed;
    assert_int_equal(blamed.operation, PMS_OP_INPUT);
    assert_int_equal(input_names[blamed.operands[0]], 'u');
}

TEST(names_lose_their_escapes_and_keep_their_view)
{
    PMS_SCOPED(pms_expr_release) struct pms_expr expr = {0};
    assert_ok(
        pms_expr_parse("cpu@X.Y\\,cmask\\=1@k / on_die(1, others(topdown\\-be\\-bound)) +"
                       "total(cha@event=1,umask=2@) * #SMT_on + strcmp_cpuid_str(0x41) + total",
                       &expr));
    const char *texts[] = {"cpu/X.Y,cmask=1/k",
                           "topdown-be-bound",
                           "cha/event=1,umask=2/",
                           "#SMT_on",
                           "0x41",
                           "total"};
    assert_int_equal(expr.names.count, PMS_LENGTH(texts));
    for (size_t i = 0; i < PMS_LENGTH(texts); i++)
        assert_string_equal(expr.names.items[i].text, texts[i]);
    struct pms_expr_view others_than_die_1 = {PMS_VIEW_DIE, 1, 1};
    assert_memory_equal(&expr.names.items[1].view, &others_than_die_1,
                        sizeof(struct pms_expr_view));
    assert_int_equal(expr.names.items[2].view.anchor, PMS_VIEW_MACHINE);
    assert_int_equal(expr.names.items[3].literal, PMS_LITERAL_SMT_ON);
    assert_int_equal(expr.names.items[5].view.anchor, PMS_VIEW_HERE);
}

TEST(errors_give_the_position)
{
    const char *cases[][2] = {
        {"", "expected a value at position 1"},
        {"a + * b", "expected a value at position 5, found '*'"},
        {"(a + b", "')' at position 7, where the formula ends"},
        {"a b", "expected an operator at position 3"},
        {"a $ b", "position 3, found '$'"},
        {"a if b", "expected 'else'"},
        {"min(a)", "a second argument at position 6"},
        {"totl(a)", "unknown function 'totl' at position 1; did you mean total?"},
        {"1 + #num_die", "unknown literal '#num_die' at position 5; did you mean #num_dies?"},
        {"on_die(0.5, a)", "the number of a die"},
        {"cpu@event", "position 4, found '@'"},
        {"1e999", "a smaller number"},
    };
    PMS_SCOPED(pms_expr_release) struct pms_expr expr = {0};
    for (size_t i = 0; i < PMS_LENGTH(cases); i++)
        assert_fails(pms_expr_parse(cases[i][0], &expr), cases[i][1]);
}

TEST(nesting_is_limited_and_sums_are_not)
{
    PMS_SCOPED(pms_expr_release) struct pms_expr expr = {0};
    PMS_SCOPED(pms_text_release) struct pms_text text = {0};
    const char *openings[] = {"(", "-", "min(1,", "1 if a else ", "total("};
    for (size_t i = 0; i < PMS_LENGTH(openings); i++) {
        text.length = 0;
        for (int n = 0; n < 50000; n++)
            pms_text_add(&text, openings[i]);
        assert_fails(pms_expr_parse(pms_text_string(&text), &expr), "nested more than 256 deep");
    }
    text.length = 0;
    for (int n = 0; n < 100000; n++)
        pms_text_add(&text, "+b");
    assert_value(pms_text_string(&text), 500000);
}

static void random_text(uint64_t *seed, const char *const *pieces, size_t count,
                        struct pms_text *text)
{
    text->length = 0;
    for (uint64_t n = 1 + random_below(seed, 8); n; n--)
        pms_text_add(text, pieces[random_below(seed, count)]);
}

static const char *const pieces[] = {"a",   "1",  "e", "if",  "else",     " ",  "/",
                                     "@",   "\\", "-", ",",   "=",        "(",  ")",
                                     "min", "#",  ".", "NaN", "\xc3\xa9", "0x", "<"};

TEST(any_name_survives_escaping)
{
    PMS_SCOPED(pms_expr_release) struct pms_expr expr = {0};
    PMS_SCOPED(pms_text_release) struct pms_text name = {0};
    PMS_SCOPED(pms_text_release) struct pms_text text = {0};
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        random_text(&seed, pieces, PMS_LENGTH(pieces), &name);
        text.length = 0;
        pms_expr_escape(&text, pms_text_string(&name));
        assert_ok(pms_expr_parse(pms_text_string(&text), &expr));
        assert_int_equal(expr.steps.count, 1);
        assert_int_equal(expr.names.count, 1);
        assert_string_equal(expr.names.items[0].text, pms_text_string(&name));
    }
}

TEST(any_text_parses_or_is_refused_with_a_position)
{
    PMS_SCOPED(pms_expr_release) struct pms_expr expr = {0};
    PMS_SCOPED(pms_text_release) struct pms_text text = {0};
    uint64_t seed = 2;
    for (int round = 0; round < 50000; round++) {
        random_text(&seed, pieces, PMS_LENGTH(pieces), &text);
        struct pms_error *error = pms_expr_parse(pms_text_string(&text), &expr);
        if (error)
            assert_fails(error, "at position");
        else
            assert_true(expr.steps.count > 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operators_bind_as_in_perf),
        cmocka_unit_test(an_unknown_value_never_becomes_a_number),
        cmocka_unit_test(constant_conditions_drop_their_dead_inputs),
        cmocka_unit_test(blame_follows_the_branch_taken),
        cmocka_unit_test(names_lose_their_escapes_and_keep_their_view),
        cmocka_unit_test(errors_give_the_position),
        cmocka_unit_test(nesting_is_limited_and_sums_are_not),
        cmocka_unit_test(any_name_survives_escaping),
        cmocka_unit_test(any_text_parses_or_is_refused_with_a_position),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
