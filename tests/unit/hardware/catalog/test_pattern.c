#include "check.h"

#include <regex.h>

#include "base/text.h"
#include "hardware/catalog/pattern.h"

static void add_expression(struct pms_text *out, uint64_t *seed, unsigned depth)
{
    static const char *const atoms[] = {"a", "b", "-", ".", "[ab]", "[^a]", "[[:xdigit:]]", "\\."};
    static const char *const repeats[] = {"", "", "", "*", "+", "?", "{2}", "{1,2}", "{2,}"};
    for (uint64_t pieces = 1 + random_below(seed, 3); pieces; pieces--) {
        if (depth && !random_below(seed, 3)) {
            pms_text_char(out, '(');
            add_expression(out, seed, depth - 1);
            pms_text_char(out, '|');
            add_expression(out, seed, depth - 1);
            pms_text_char(out, ')');
        } else {
            pms_text_add(out, atoms[random_below(seed, PMS_LENGTH(atoms))]);
        }
        pms_text_add(out, repeats[random_below(seed, PMS_LENGTH(repeats))]);
    }
}

TEST(agrees_with_regexec)
{
    uint64_t seed = 1;
    unsigned matched = 0;
    for (unsigned round = 0; round < 1000; round++) {
        PMS_SCOPED(pms_text_release) struct pms_text pattern = {0};
        pms_text_char(&pattern, '^');
        add_expression(&pattern, &seed, 1);
        pms_text_char(&pattern, '$');
        regex_t compiled;
        assert_int_equal(regcomp(&compiled, pms_text_string(&pattern), REG_EXTENDED | REG_NOSUB),
                         0);
        for (unsigned trial = 0; trial < 20; trial++) {
            char text[8] = "";
            for (size_t i = 0, length = random_below(&seed, sizeof(text)); i < length; i++)
                text[i] = "ab-."[random_below(&seed, 4)];
            bool expected = regexec(&compiled, text, 0, NULL, 0) == 0;
            if (pms_pattern_matches(pattern.bytes, pattern.length, text) != expected)
                fail_msg("%s on '%s'", pattern.bytes, text);
            matched += expected;
        }
        regfree(&compiled);
    }
    assert_true(matched > 1000);
}

TEST(refuses_what_is_malformed)
{
    const char *const bad[] = {"(a",       "a)",  "[a",
                               "[[:alpha", "*a",  "a{2",
                               "a{3,1}",   "a\\", "((((((((((((((((((a))))))))))))))))))"};
    for (size_t i = 0; i < PMS_LENGTH(bad); i++)
        assert_fails(pms_pattern_check(bad[i], strlen(bad[i])), "not a regular expression");
}

TEST(matches_cpus_as_mapfiles_do)
{
    assert_true(pms_cpu_matches_any("GenuineIntel-6-8F", "GenuineIntel-6-8F-8"));
    assert_false(pms_cpu_matches_any("GenuineIntel-6-8", "GenuineIntel-6-8F-8"));
    assert_true(pms_cpu_matches_any("GenuineIntel-6-55-[01234]", "GenuineIntel-6-55-4"));
    assert_false(pms_cpu_matches_any("GenuineIntel-6-55-[01234]", "GenuineIntel-6-55-7"));
    assert_true(pms_cpu_matches_any("0x410fd493", "0x00000000411fd490"));
    assert_false(pms_cpu_matches_any("0x00000000410fd493", "0x00000000410fd492"));
    assert_false(pms_cpu_matches_any("0x00000000410fd490", "0x00000000410fd4f0"));
    assert_true(pms_cpu_matches_any("nothing 0x0000000061.*", "0x00000000612f0240"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_regexec),
        cmocka_unit_test(refuses_what_is_malformed),
        cmocka_unit_test(matches_cpus_as_mapfiles_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
