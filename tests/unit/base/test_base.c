#include "check.h"

#include "base/cpuset.h"
#include "base/intern.h"
#include "base/suggest.h"
#include "render/escape.h"

TEST(fixed_point_matches_printf)
{
    uint64_t seed = 1;
    for (int i = 0; i < 20000; i++) {
        double value = (double)(random_next(&seed) >> random_below(&seed, 64)) / 1024;
        unsigned decimals = (unsigned)random_below(&seed, 7);
        char expected[64];
        snprintf(expected, sizeof(expected), "%.*f", (int)decimals, value);
        PMS_SCOPED(pms_text_release) struct pms_text text = {0};
        pms_text_fixed(&text, value, decimals);
        assert_string_equal(pms_text_string(&text), expected);
    }
}

TEST(thousands_are_grouped)
{
    PMS_SCOPED(pms_text_release) struct pms_text text = {0};
    pms_text_grouped(&text, -1234567.891, 2);
    pms_text_char(&text, ' ');
    pms_text_grouped(&text, 999, 0);
    assert_string_equal(pms_text_string(&text), "-1,234,567.89 999");
}

TEST(cpu_lists_survive_a_round_trip)
{
    PMS_SCOPED(pms_arena_release) struct pms_arena arena = {0};
    PMS_SCOPED(pms_text_release) struct pms_text text = {0};
    struct pms_cpuset set;
    assert_ok(pms_cpuset_parse(&arena, "70, 0-2,1,63-64", &set));
    pms_cpuset_format(set, &text);
    assert_string_equal(pms_text_string(&text), "0-2,63-64,70");
    assert_fails(pms_cpuset_parse(&arena, "3-1", &set), "not a list of CPUs");
    assert_fails(pms_cpuset_parse(&arena, "0-99999999", &set), "below 8192");
}

TEST(interning_numbers_each_string_once)
{
    PMS_SCOPED(pms_intern_release) struct pms_intern table = {0};
    for (size_t i = 0; i < 3000; i++) {
        char name[32];
        size_t id, length = (size_t)snprintf(name, sizeof(name), "name %zu", i % 1000);
        assert_ok(pms_intern_add(&table, name, length, &id));
        assert_int_equal(id, i % 1000);
        assert_string_equal(pms_intern_text(&table, id), name);
    }
    assert_int_equal(pms_intern_find(&table, "other", 5), PMS_NONE);
}

TEST(the_nearest_name_is_suggested)
{
    struct pms_suggestion typo = {.typed = "Cyclse"}, nonsense = {.typed = "zebra"};
    const char *const names[] = {"cs", "cycles", "ref-cycles"};
    for (size_t i = 0; i < PMS_LENGTH(names); i++) {
        pms_suggestion_offer(&typo, names[i]);
        pms_suggestion_offer(&nonsense, names[i]);
    }
    assert_string_equal(typo.best, "cycles");
    assert_string_equal(nonsense.best, "");
}

static void assert_escapes(void (*escape)(struct pms_text *, const char *), const char *from,
                           const char *to)
{
    PMS_SCOPED(pms_text_release) struct pms_text text = {0};
    escape(&text, from);
    assert_string_equal(pms_text_string(&text), to);
}

static void escape_csv(struct pms_text *text, const char *string)
{
    pms_escape_csv(text, string, ",");
}

TEST(hostile_text_stays_text)
{
    assert_escapes(pms_escape_terminal, "a\033[2J\né\xc2\x9b", "a\\x1b[2J\\x0aé\\xc2\\x9b");
    assert_escapes(pms_escape_json, "</script>\"\xff", "\"\\u003c/script>\\\"\xef\xbf\xbd\"");
    assert_escapes(pms_escape_html, "<b a='&'>", "&#60;b a=&#39;&#38;&#39;&#62;");
    assert_escapes(escape_csv, "=SUM(1,\"2\")", "\"'=SUM(1,\"\"2\"\")\"");
    assert_escapes(pms_escape_label, "a\"\n", "\"a\\\"\\\\x0a\"");
    assert_escapes(pms_escape_shell, "it's $HOME", "'it'\\''s $HOME'");
    assert_escapes(pms_escape_markdown, "a|b", "a&#124;b");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fixed_point_matches_printf),
        cmocka_unit_test(thousands_are_grouped),
        cmocka_unit_test(cpu_lists_survive_a_round_trip),
        cmocka_unit_test(interning_numbers_each_string_once),
        cmocka_unit_test(the_nearest_name_is_suggested),
        cmocka_unit_test(hostile_text_stays_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
