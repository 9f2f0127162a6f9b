#include "check.h"
#include "hardware/machine/pmu.h"
#include "hardware/machine/topology.h"

#define OPEN(name)                                                                                 \
    PMS_OWNED(pms_machine_free) struct pms_machine *machine = NULL;                                \
    assert_ok(pms_machine_open(machine_model(name), &machine))

#define IN_MEMORY(...)                                                                             \
    const struct pms_machine_file files[] = {__VA_ARGS__};                                         \
    PMS_OWNED(pms_machine_free) struct pms_machine *machine = NULL;                                \
    assert_ok(pms_machine_open_files(files, PMS_LENGTH(files), &machine))

#define PMUS "sys/bus/event_source/devices/"
#define CPUS "sys/devices/system/cpu/"

static const struct pms_pmu *pmu_named(struct pms_machine *machine, const char *name)
{
    const struct pms_pmu *pmu;
    assert_ok(pms_machine_pmu(machine, name, &pmu));
    assert_non_null(pmu);
    return pmu;
}

TEST(names_match_families_and_nothing_longer)
{
    const struct {
        const char *pattern, *name;
        bool matches;
    } cases[] = {
        {"imc", "uncore_imc_3", true},
        {"UNCORE_IMC", "uncore_imc", true},
        {"imc", "uncore_imc_free_running_0", false},
        {"cha_1", "uncore_cha_1", true},
        {"cha_1", "uncore_cha_10", false},
        {"cpu", "cpu_core", false},
        {"uncore_smmuv3_pmcg", "smmuv3_pmcg_800a0", true},
        {"imx8_ddr", "imx8_ddr0", true},
        {"hisi_sccl,ddrc", "hisi_sccl3_ddrc1", true},
        {"hisi_sccl,ddrc", "hisi_sccl3_ddrc1_0", true},
        {"hisi_sccl,ddrc", "hisi_sccl3_hha1", false},
        {"amd", "amd_df", false},
        {"i?c_*", "uncore_imc_0", true},
        {"", "cpu", false},
    };
    for (size_t i = 0; i < PMS_LENGTH(cases); i++)
        if (pms_pmu_name_matches(cases[i].pattern, cases[i].name) != cases[i].matches)
            fail_msg("%s against %s", cases[i].pattern, cases[i].name);
}

TEST(each_core_type_has_its_pmu_and_identity)
{
    OPEN("m1");
    const struct pms_pmus *cores;
    const char *id;
    assert_ok(pms_machine_core_pmus(machine, &cores));
    assert_int_equal(cores->count, 2);
    assert_string_equal(cores->items[0]->name, "apple_icestorm_pmu");
    assert_ok(pms_pmu_cpu_id(cores->items[1], &id));
    assert_string_equal(id, "0x00000000612f0250");
    assert_ok(pms_machine_architecture(machine, &id));
    assert_string_equal(id, "arm64");
}

TEST(x86_identity_has_a_decimal_family)
{
    OPEN("zen4");
    const char *id;
    assert_ok(pms_machine_cpu_id(machine, -1, &id));
    assert_string_equal(id, "AuthenticAMD-25-11-1");
}

TEST(the_host_is_who_its_cpuinfo_says)
{
    PMS_OWNED(pms_machine_free) struct pms_machine *host = NULL;
    PMS_OWNED(pms_machine_free) struct pms_machine *as_files = NULL;
    const char *direct, *read;
    assert_ok(pms_machine_open(NULL, &host));
    assert_ok(pms_machine_open("/", &as_files));
    assert_ok(pms_machine_cpu_id(host, -1, &direct));
    assert_ok(pms_machine_cpu_id(as_files, -1, &read));
    assert_string_equal(direct, read);
}

TEST(the_tsc_frequency_may_be_in_the_name)
{
    IN_MEMORY({"proc/cpuinfo", "processor\t: 0\nmodel name\t: Xeon(R) Gold 6130 CPU @ 2.50GHz\n"});
    double hertz;
    assert_ok(pms_machine_tsc_hertz(machine, &hertz));
    assert_true(hertz == 2.5e9);
}

TEST(split_fields_fill_from_the_lowest_bit)
{
    OPEN("zen4");
    const struct pms_format_field *field;
    uint64_t config[PMS_CONFIG_WORDS] = {0xff00};
    assert_ok(pms_pmu_field(pmu_named(machine, "cpu"), "event", &field));
    assert_true(pms_format_field_set(field, config, 0x1a0));
    assert_int_equal(config[0], 0x10000ffa0);
    assert_false(pms_format_field_set(field, config, 0x1000));
    assert_int_equal(pms_format_field_get(field, config), 0x1a0);
}

TEST(driver_events_carry_their_qualifying_files)
{
    IN_MEMORY({PMUS "box_0/type", "9\n"}, {PMUS "box_0/cpumask", "0,8"},
              {PMUS "box_0/events/Reads", "event=1"}, {PMUS "box_0/events/Reads.scale", "2.5e-1"},
              {PMUS "box_0/events/Reads.unit", "MiB"}, {PMUS "box_0/events/Reads.per-pkg", "1"},
              {PMUS "box_0/events/Reads.snapshot", "1"}, {PMUS "box_0/box_pmu_identifier", "v2"});
    const struct pms_pmu *pmu = pmu_named(machine, "box_0");
    const struct pms_driver_event *event;
    const struct pms_strings *names;
    const char *identifier;
    assert_int_equal(pmu->kind, PMS_PMU_UNCORE);
    assert_ok(pms_pmu_event(pmu, "rEADS", &event));
    assert_true(event->scale == 0.25 && event->per_package && event->snapshot);
    assert_string_equal(event->unit, "MiB");
    assert_ok(pms_pmu_event(pmu, "reads.unit", &event));
    assert_null(event);
    assert_ok(pms_pmu_event_names(pmu, &names));
    assert_int_equal(names->count, 1);
    assert_ok(pms_pmu_identifier(pmu, &identifier));
    assert_string_equal(identifier, "v2");
}

TEST(damaged_files_are_named)
{
    IN_MEMORY({PMUS "a/type", "many"}, {PMUS "b/type", "7"}, {PMUS "b/format/x", "config:60-64"},
              {PMUS "b/format/y", "config4:0"}, {CPUS "online", "3-1"});
    const struct pms_pmu *pmu;
    const struct pms_format_field *field;
    struct pms_cpuset cpus;
    assert_fails(pms_machine_pmu(machine, "a", &pmu), "type of PMU a");
    assert_fails(pms_pmu_field(pmu_named(machine, "b"), "x", &field), "format/x of PMU b");
    assert_fails(pms_pmu_field(pmu_named(machine, "b"), "y", &field), "format/y of PMU b");
    assert_fails(pms_machine_online_cpus(machine, &cpus), "cpu/online");
}

TEST(a_core_type_without_online_cpus_is_left_out)
{
    IN_MEMORY({PMUS "cpu_atom/type", "10"}, {PMUS "cpu_atom/cpus", "\n"},
              {PMUS "armv8_cortex_a53/type", "4"}, {PMUS "armv8_cortex_a53/cpus", "0-1"});
    const struct pms_pmus *cores;
    assert_ok(pms_machine_core_pmus(machine, &cores));
    assert_int_equal(cores->count, 1);
    assert_string_equal(cores->items[0]->family, "armv8_cortex_a53");
}

TEST(a_machine_without_a_core_pmu_has_a_stand_in)
{
    IN_MEMORY({CPUS "online", "0"});
    const struct pms_pmus *cores;
    assert_ok(pms_machine_core_pmus(machine, &cores));
    assert_true(cores->count == 1 && cores->items[0]->absent);
    assert_int_equal(pmu_named(machine, "software")->type, 1);
}

TEST(threads_share_their_cores_place)
{
    OPEN("spr");
    const struct pms_topology *topology;
    assert_ok(pms_machine_topology(machine, &topology));
    assert_true(topology->smt && topology->cores == 112 && topology->sockets == 2);
    const struct pms_cpu_place *place = pms_topology_find(topology, 170);
    assert_true(place->socket == 1 && place->node == 1 && place->core == 2);
    assert_int_equal(place->first_sibling, 58);
    assert_null(pms_topology_find(topology, 224));
}

TEST(old_kernels_give_masks_and_no_list_of_cpus)
{
    IN_MEMORY({CPUS "cpu0/topology/thread_siblings", "00000002,00000001"},
              {CPUS "cpu1/online", "0"}, {CPUS "cpu33/online", "1"},
              {CPUS "cpu33/cache/index0/level", "2"}, {CPUS "cpu33/cache/index0/type", "Unified"},
              {CPUS "cpu33/cache/index0/shared_cpu_map", "00000002,00000001"},
              {"sys/devices/system/node/node7/cpumap", "2,00000001"});
    const struct pms_topology *topology;
    struct pms_cpu_cache cache;
    assert_ok(pms_machine_topology(machine, &topology));
    assert_true(topology->cpus.count == 2 && topology->cores == 1);
    assert_int_equal(pms_topology_find(topology, 33)->node, 7);
    assert_int_equal(pms_topology_find(topology, 33)->die, -1);
    assert_ok(pms_machine_cache(machine, 33, 0, &cache));
    assert_true(cache.level == 2 && cache.id == 0);
    assert_ok(pms_machine_cache(machine, 33, 3, &cache));
    assert_int_equal(cache.level, -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_match_families_and_nothing_longer),
        cmocka_unit_test(each_core_type_has_its_pmu_and_identity),
        cmocka_unit_test(x86_identity_has_a_decimal_family),
        cmocka_unit_test(the_host_is_who_its_cpuinfo_says),
        cmocka_unit_test(the_tsc_frequency_may_be_in_the_name),
        cmocka_unit_test(split_fields_fill_from_the_lowest_bit),
        cmocka_unit_test(driver_events_carry_their_qualifying_files),
        cmocka_unit_test(damaged_files_are_named),
        cmocka_unit_test(a_core_type_without_online_cpus_is_left_out),
        cmocka_unit_test(a_machine_without_a_core_pmu_has_a_stand_in),
        cmocka_unit_test(threads_share_their_cores_place),
        cmocka_unit_test(old_kernels_give_masks_and_no_list_of_cpus),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
