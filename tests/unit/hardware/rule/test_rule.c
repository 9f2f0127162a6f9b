#include "check.h"

#include "base/text.h"
#include "hardware/machine/machine.h"
#include "hardware/rule/rule.h"

static struct pms_rule parsed(struct pms_arena *arena, enum pms_rule_id id, const char *text)
{
    struct pms_rule rule;
    assert_ok(pms_rule_parse(arena, id, text, &rule));
    return rule;
}

TEST(terms_take_commas_or_spaces)
{
    static const char *const spellings[] = {
        "counter=3 period=128 never=0xc0/0xff never=0x1cd/0xffff",
        "counter=3,period=0x80,never=0xc0/0xff|0x1cd/0xffff,",
        " COUNTER = 3 ,\tperiod='128'\r\nnever=0xc0/0xff | 0x1cd/0xffff ",
    };
    PMS_SCOPED(pms_arena_release) struct pms_arena arena = {0};
    for (size_t i = 0; i < PMS_LENGTH(spellings); i++) {
        struct pms_rule rule = parsed(&arena, PMS_RULE_PRECISE_DISTRIBUTION, spellings[i]);
        assert_int_equal(pms_rule_number(&rule, "counter"), 3);
        assert_int_equal(pms_rule_number(&rule, "period"), 128);
        assert_true(pms_rule_lists(&rule, "never", 0x2c0) && pms_rule_lists(&rule, "never", 0x1cd));
        assert_false(pms_rule_lists(&rule, "never", 0x2cd) || pms_rule_lists(&rule, "fixed", 0xc0));
    }
    struct pms_rule rule =
        parsed(&arena, PMS_RULE_TOPDOWN_SAMPLING, "a=cpu/event=1,umask=2/pp, b=B");
    assert_string_equal(pms_rule_text(&rule, "A"), "cpu/event=1,umask=2/pp");
    assert_string_equal(pms_rule_text(&rule, "b"), "B");
}

TEST(the_first_matching_row_applies)
{
    PMS_SCOPED(pms_arena_release) struct pms_arena arena = {0};
    PMS_OWNED(pms_machine_free) struct pms_machine *machine = NULL;
    struct pms_rule_subject subject = {.config_known = true, .config = {0x1d0}};
    assert_ok(pms_machine_open(machine_model("spr"), &machine));
    assert_ok(pms_machine_pmu(machine, "cpu", &subject.pmu));
    struct pms_rule rule =
        parsed(&arena, PMS_RULE_COUNTER_MASKS,
               "generic=LLC-*: 7; event=0x2a|0xd0-0xdf, umask!=0: 0,2 + 1,3; *: fixed1,any;");
    const struct pms_rule_row *row;
    assert_ok(pms_rule_select(&rule, &subject, &row));
    assert_true(row->first.general == 0x5 && row->second.general == 0xa && !row->first.fixed);
    subject.config[0] = 0xd0;
    assert_ok(pms_rule_select(&rule, &subject, &row));
    assert_true(row->first.fixed == 0x2 && row->first.general == (UINT64_C(1) << 48) - 1);
    subject.generic = "llc-loads";
    assert_ok(pms_rule_select(&rule, &subject, &row));
    assert_int_equal(row->first.general, 0x80);
}

TEST(any_text_is_a_rule_or_an_error)
{
    static const char *const pieces[] = {"event", "generic", "config1", "=",    "!=", "|",
                                         "-",     "/",       "'",       ",",    ":",  ";",
                                         "*",     " ",       "3",       "0x90", "+"};
    PMS_OWNED(pms_machine_free) struct pms_machine *machine = NULL;
    struct pms_rule_subject subject = {NULL, "cycles", true, {3}};
    assert_ok(pms_machine_open(machine_model("spr"), &machine));
    assert_ok(pms_machine_pmu(machine, "cpu", &subject.pmu));
    uint64_t seed = 4;
    size_t matched = 0, refused = 0;
    for (int round = 0; round < 200000; round++) {
        PMS_SCOPED(pms_text_release) struct pms_text text = {0};
        PMS_SCOPED(pms_arena_release) struct pms_arena arena = {0};
        for (size_t i = random_below(&seed, 8); i > 0; i--)
            pms_text_add(&text, pieces[random_below(&seed, PMS_LENGTH(pieces))]);
        struct pms_rule rule;
        const struct pms_rule_row *row = NULL;
        PMS_OWNED(pms_error_free)
        struct pms_error *error =
            pms_rule_parse(&arena, random_below(&seed, PMS_RULES), pms_text_string(&text), &rule);
        if (error)
            assert_int_equal(pms_error_code(error), PMS_ERROR_INVALID);
        else
            assert_ok(pms_rule_select(&rule, &subject, &row));
        matched += row != NULL;
        refused += error != NULL;
    }
    assert_true(matched > 20 && refused > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(terms_take_commas_or_spaces),
        cmocka_unit_test(the_first_matching_row_applies),
        cmocka_unit_test(any_text_is_a_rule_or_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
