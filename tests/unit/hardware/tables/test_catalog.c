#include "check.h"

#include "hardware/catalog/layers.h"
#include "hardware/context/built_in.h"
#include "hardware/tables/export.h"
#include "hardware/tables/store.h"

/* Written with ' for ". */
static const char *const samples[] = {
    "[{'EventName': 'A', 'EventCode': '0x1', 'Counter': '0,2-3', 'ScaleUnit': '64B', 'PEBS': '2'},"
    " {'EventName': 'B', 'Unit': 'iMC', 'Compat': '(a|b).*', 'UMask': 3, 'Filter': 'x=1'},"
    " {'MetricName': 'm', 'MetricExpr': 'A / 2', 'MetricGroup': 'G;H', 'MetricThreshold': 'm > 1'},"
    " {'Rule': 'TableAdvice', 'Value': 'general'},"
    " {'Rule': 'TableAdvice', 'Value': 'narrow', 'Unit': 'cpu_atom'},"
    " {'Unit': 'core', 'CountersNumGeneric': 4}]",
    "{'Header': {}, 'Metrics': [{'MetricName': 'M', 'LegacyName': 'l', 'Category': 'TMA', 'Level': "
    "1,"
    " 'UnitOfMeasure': 'percent', 'Events': [{'Name': 'A:c1:one_unit', 'Alias': 'a'}], 'Formula': "
    "'a',"
    " 'Threshold': {'Formula': 'a > 1', 'ThresholdMetrics': [{'Alias': 'a', 'Value': 'l'}]}}]}",
    "{'cpuid': '0x41d49', 'counters': 6, 'events': [{'code': 1, 'name': 'A'}]}",
    "{'product_configuration': {'implementer': '0x41', 'part_num': '0xd49'},"
    " 'events': {'A': {'code': '0x1'}}, 'metrics': {'m': {'formula': 'A', 'sample_events': ['A']}},"
    " 'groups': {'metrics': {'G': {'metrics': ['m']}}}, 'methodologies': {'topdown_methodology':"
    " {'decision_tree': {'root_nodes': ['m'], 'metrics': [{'name': 'm', 'next_items': ['m']}]}}}}",
    "{'product_configuration': {'product_name': 'CMN 700'}, 'components': {'HNF':"
    " {'product_configuration': {'device_id': 5}, 'events': {'A': {'code': '0x1'}}, 'metrics':"
    " {'m': {'formula': 'A', 'filters': [{'event': 'A', 'encodings': ['x']}]}}}}}",
    "<plist><dict><key>name</key><string>a14</string><key>system</key><dict><key>cpu</key><dict>"
    "<key>aliases</key><dict><key>B</key><string>A</string></dict><key>events</key><dict>"
    "<key>A</key><dict><key>number</key><integer>3</integer></dict></dict></dict></dict></dict></"
    "plist>",
};

/* Also exports it. Gives the number of rows. */
static size_t compile(const char *text, struct pms_loaded_index *loaded)
{
    struct pms_index built_in;
    assert_ok(pms_built_in_index(&built_in));
    PMS_SCOPED(pms_sources_release) struct pms_sources sources = {0};
    pms_sources_begin(&sources, "test");
    size_t start = pms_sources_open_file(&sources, "t.json", false);
    for (; *text; text++)
        pms_text_char(&sources.pack, *text == '\'' ? '"' : *text);
    assert_ok(pms_sources_close_file(&sources, start));
    assert_ok(pms_sources_seal(&sources));
    PMS_SCOPED(pms_draft_release) struct pms_draft draft = {&sources, &built_in, true};
    assert_ok(pms_draft_read(&draft));
    assert_ok(pms_loaded_index_compile(loaded, &draft));
    PMS_SCOPED(pms_export_release) struct pms_export export = {0};
    assert_ok(pms_export_tree(&export, &draft, "x86"));
    return draft.row_counts[PMS_ROW_EVENT] + draft.row_counts[PMS_ROW_METRIC];
}

/* Alder Lake, with one index above another. */
struct fixture {
    struct pms_loaded_index upper, lower;
    struct pms_machine *machine;
    struct pms_catalog *catalog;
    const struct pms_pmu *core, *atom;
};

static struct pms_error *attach(void *owner, struct pms_catalog *catalog)
{
    struct fixture *fixture = owner;
    PMS_TRY(pms_catalog_attach(catalog, &fixture->lower.index, PMS_LAYER_PACKAGED));
    return pms_catalog_attach(catalog, &fixture->upper.index, PMS_LAYER_ADDED);
}

static void fixture_open(struct fixture *fixture, const char *upper)
{
    compile(upper, &fixture->upper);
    compile(samples[0], &fixture->lower);
    assert_ok(pms_machine_open(machine_model("adl"), &fixture->machine));
    assert_ok(pms_machine_pmu(fixture->machine, "cpu_core", &fixture->core));
    assert_ok(pms_machine_pmu(fixture->machine, "cpu_atom", &fixture->atom));
    assert_ok(pms_catalog_new(fixture->machine, attach, fixture, &fixture->catalog));
}

static void fixture_release(struct fixture *fixture)
{
    pms_catalog_free(fixture->catalog);
    pms_machine_free(fixture->machine);
    pms_loaded_index_release(&fixture->upper);
    pms_loaded_index_release(&fixture->lower);
}

TEST(a_silent_layer_keeps_counters_and_rules)
{
    PMS_SCOPED(fixture_release) struct fixture fixture = {0};
    fixture_open(&fixture, "[{'EventName': 'a', 'EventCode': '1', 'Unit': 'cpu_core'},"
                           " {'EventName': 'a', 'EventCode': '2', 'Unit': 'cpu_atom'}]");
    struct pms_defined_event event;
    assert_ok(pms_catalog_event(fixture.catalog, fixture.core, "A", &event));
    assert_string_equal(event.name, "a");
    assert_int_equal(event.counters, 0xd);
    assert_ok(pms_catalog_event(fixture.catalog, fixture.atom, "A", &event));
    assert_string_equal(event.terms, "event=0x2");
    assert_int_equal(event.counters, 0);
    PMS_SCOPED(pms_vector_release) struct pms_defined_events all = {0};
    assert_ok(pms_catalog_events(fixture.catalog, fixture.core, &all));
    assert_int_equal(all.count, 1);
    assert_int_equal(all.items[0].counters, 0xd);

    const struct pms_rule *rule;
    assert_ok(pms_catalog_rule(fixture.catalog, fixture.core, PMS_RULE_TABLE_ADVICE, &rule));
    assert_string_equal(rule->text, "general");
    assert_ok(pms_catalog_rule(fixture.catalog, fixture.atom, PMS_RULE_TABLE_ADVICE, &rule));
    assert_string_equal(rule->text, "narrow");
    assert_ok(pms_catalog_rule(fixture.catalog, fixture.atom, PMS_RULE_GENERAL_COUNTERS, &rule));
    assert_int_equal(rule->number, 0xf);
}

TEST(a_metric_is_overridden_for_one_core_type)
{
    PMS_SCOPED(fixture_release) struct fixture fixture = {0};
    fixture_open(&fixture, "[{'MetricName': 'M', 'MetricExpr': '1', 'Unit': 'cpu_atom'}]");
    PMS_SCOPED(pms_vector_release) struct pms_defined_metrics metrics = {0};
    assert_ok(pms_catalog_metric(fixture.catalog, "m", &metrics));
    assert_int_equal(metrics.count, 2);
    assert_string_equal(metrics.items[0].pmu, "cpu_atom");
    assert_string_equal(metrics.items[0].expression, "1");
    metrics.count = 0;
    assert_ok(pms_catalog_metrics(fixture.catalog, "h", &metrics));
    assert_int_equal(metrics.count, 1);
    assert_string_equal(metrics.items[0].pmu, "cpu_core");
}

TEST(a_damaged_index_gives_the_true_event_or_none)
{
    uint64_t seed = 2;
    unsigned answered = 0, refused = 0;
    for (unsigned round = 0; round < 1500; round++) {
        PMS_SCOPED(fixture_release) struct fixture fixture = {0};
        fixture_open(&fixture, samples[0]);
        struct pms_text *bytes = &fixture.upper.compiled;
        bytes->bytes[random_below(&seed, bytes->length)] ^= (char)(1 << random_below(&seed, 8));
        PMS_SCOPED(pms_vector_release) struct pms_defined_events events = {0};
        PMS_SCOPED(pms_vector_release) struct pms_defined_metrics metrics = {0};
        struct pms_defined_event event;
        PMS_OWNED(pms_error_free)
        struct pms_error *error = pms_index_open(bytes->bytes, bytes->length, &fixture.upper.index);
        error = error ?: pms_catalog_event(fixture.catalog, fixture.core, "A", &event);
        error = error ?: pms_catalog_events(fixture.catalog, fixture.core, &events);
        error = error ?: pms_catalog_metrics(fixture.catalog, NULL, &metrics);
        refused += error != NULL;
        answered += error == NULL;
        if (!error)
            assert_true(pms_equal(event.terms, "event=0x1") && event.scale == 64);
    }
    assert_true(answered > 100 && refused > 100);
}

TEST(no_change_to_a_file_is_more_than_a_problem)
{
    uint64_t seed = 3;
    for (size_t sample = 0; sample < PMS_LENGTH(samples); sample++) {
        for (unsigned round = 0; round < 1500; round++) {
            PMS_FREED char *text = strdup(samples[sample]);
            size_t length = strlen(text);
            for (uint64_t changes = round ? 1 + random_below(&seed, 3) : 0; changes; changes--)
                text[random_below(&seed, length)] = "'{}[],:\\ 0n-\n<"[random_below(&seed, 15)];
            PMS_SCOPED(pms_loaded_index_release) struct pms_loaded_index loaded = {0};
            size_t rows = compile(text, &loaded);
            assert_true(round ? rows <= 3 : rows > 0);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_silent_layer_keeps_counters_and_rules),
        cmocka_unit_test(a_metric_is_overridden_for_one_core_type),
        cmocka_unit_test(a_damaged_index_gives_the_true_event_or_none),
        cmocka_unit_test(no_change_to_a_file_is_more_than_a_problem),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
