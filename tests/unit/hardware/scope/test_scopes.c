#include "check.h"

#include "hardware/machine/die_map.h"
#include "hardware/scope/scope.h"

static void expect_place(const char *model, enum pms_scope_kind kind, const char *name, int cpu,
                         const char *label, int number)
{
    PMS_OWNED(pms_context_free) struct pms_context *context = NULL;
    struct pms_context_options options = {sizeof(options), machine_model(model)};
    assert_ok(pms_context_open(&options, &context));
    PMS_SCOPED(pms_scopes_release) struct pms_scopes scopes = {0};
    assert_ok(pms_scopes_open(context, kind, 0, &scopes));
    const struct pms_pmu *pmu;
    size_t index;
    assert_ok(pms_machine_pmu(context->machine, name, &pmu));
    assert_ok(pms_scopes_place(&scopes, pmu, cpu, &index));
    assert_string_equal(scopes.list.items[index].label, label);
    assert_int_equal(scopes.list.items[index].number, number);
}

TEST(cpus_go_to_their_own_scopes)
{
    expect_place("yitian", PMS_SCOPE_DIE, "armv8_pmuv3_0", 63, "S36-D0", 0);
    expect_place("yitian", PMS_SCOPE_DIE, "armv8_pmuv3_0", 64, "S36-D1", 1);
    expect_place("yitian", PMS_SCOPE_SOCKET, "software", 64, "S36", 36);
    expect_place("yitian", PMS_SCOPE_CLUSTER, "software", 65, "S36-D1-CLS32", -1);
    expect_place("spr", PMS_SCOPE_DIE, "cpu", 170, "S1-D0", 1);
    expect_place("spr", PMS_SCOPE_CORE, "cpu", 170, "S1-D0-C2", -1);
    expect_place("spr", PMS_SCOPE_NODE, "cpu", 112, "N0", 0);
    expect_place("spr", PMS_SCOPE_CPU, "cpu", 223, "CPU223", -1);
    expect_place("spr", PMS_SCOPE_CORE, "cpu", 224, "unknown", -1);
}

TEST(a_device_for_each_socket_or_core_follows_its_reader)
{
    expect_place("spr", PMS_SCOPE_DIE, "uncore_imc_0", 56, "S1-D0", 1);
    expect_place("spr", PMS_SCOPE_NODE, "uncore_imc_0", 56, "N1", 1);
    expect_place("spr", PMS_SCOPE_CPU, "uncore_imc_0", 56, "CPU56", -1);
    expect_place("spr", PMS_SCOPE_CORE, "uncore_imc_0", 56, "unknown", -1);
    expect_place("spr", PMS_SCOPE_CORE, "cstate_core", 57, "S1-D0-C1", -1);
    expect_place("zen4", PMS_SCOPE_SOCKET, "amd_l3", 8, "S0", 0);
}

TEST(any_text_is_a_die_map_or_an_error)
{
    static const char *const pieces[] = {"cpu", "node", "pmu*", "=", "=1", ",", ";",
                                         "-",   "S",    "D",    "0", "7",  " ", "unknown"};
    uint64_t seed = 5;
    size_t entries = 0;
    for (int round = 0; round < 20000; round++) {
        PMS_SCOPED(pms_text_release) struct pms_text text = {0};
        PMS_SCOPED(pms_arena_release) struct pms_arena arena = {0};
        for (size_t i = random_below(&seed, 8); i > 0; i--)
            pms_text_add(&text, pieces[random_below(&seed, PMS_LENGTH(pieces))]);
        struct pms_die_map map = {0};
        PMS_OWNED(pms_error_free)
        struct pms_error *error = pms_die_map_parse(&arena, pms_text_string(&text), &map);
        assert_true(!error || map.count == 0);
        PMS_FOR_EACH (entry, &map)
            assert_true(entry->subject == PMS_DIE_OF_PMUS
                            ? *entry->text != '\0'
                            : entry->numbers.count && entry->die >= 0);
        entries += map.count;
    }
    assert_true(entries > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cpus_go_to_their_own_scopes),
        cmocka_unit_test(a_device_for_each_socket_or_core_follows_its_reader),
        cmocka_unit_test(any_text_is_a_die_map_or_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
