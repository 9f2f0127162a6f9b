#include "on_model.h"

static size_t require(struct pms_event_list *list, const char *text, const struct pms_pmu *core)
{
    size_t index;
    assert_ok(pms_events_require(list, text, core, &index));
    return index;
}

TEST(groups_become_bundles)
{
    ON_MODEL("spr");
    assert_ok(pms_events_parse(&list, "cs, {cycles:k,instructions}:uD ,g{branches}:W"));
    assert_int_equal(list.events.count, 4);
    assert_int_equal(list.bundles.count, 2);
    assert_int_equal(list.bundles.items[0].strength, PMS_BUNDLE_REQUIRED);
    assert_int_equal(list.bundles.items[1].strength, PMS_BUNDLE_PREFERRED);
    assert_int_equal(list.uses.items[list.bundles.items[1].first_use], 3);
    const struct pms_modifiers *leader = &list.events.items[1].encodings->modifiers;
    const struct pms_modifiers *member = &list.events.items[2].encodings->modifiers;
    assert_true(!leader->exclude_kernel && !leader->exclude_user && leader->pinned);
    assert_true(member->exclude_kernel && !member->exclude_user && !member->pinned);
}

TEST(a_failure_leaves_the_list_as_it_was)
{
    ON_MODEL("spr");
    assert_ok(pms_events_parse(&list, "{cycles}"));
    assert_fails(pms_events_parse(&list, "{cs,faults},nonsense"), "unknown event 'nonsense'");
    assert_true(list.events.count == 1 && list.bundles.count == 1 && list.uses.count == 1);
}

TEST(metric_inputs_that_count_the_same_are_one_event)
{
    ON_MODEL("spr");
    assert_ok(pms_events_parse(&list, "cs,cycles"));
    assert_int_equal(require(&list, "cpu/event=0x3c/", NULL), 1);
    assert_int_equal(require(&list, "cycles:k", NULL), 2);
    assert_int_equal(require(&list, "TSC", NULL), 3);
    assert_int_equal(require(&list, "msr/tsc/", NULL), 3);
    assert_int_equal(require(&list, "duration_time", NULL), 4);
    assert_int_equal(require(&list, "user_time", NULL), 5);
    size_t index;
    assert_fails(pms_events_require(&list, "c6-residency", NULL, &index), "several events");
    assert_int_equal(list.events.count, 6);
}

TEST(a_metric_of_one_core_type_stays_on_it)
{
    ON_MODEL("adl");
    const struct pms_pmu *atom;
    size_t index;
    assert_ok(pms_machine_pmu(list.context->machine, "cpu_atom", &atom));
    index = require(&list, "cycles", atom);
    assert_int_equal(list.events.items[index].encoding_count, 1);
    assert_int_equal(list.events.items[index].encodings->config[0], UINT64_C(10) << 32);
    index = require(&list, "cpu/topdown-retiring/", atom);
    assert_int_equal(list.events.items[index].encodings->config[0], 0xc2);
    assert_fails(pms_events_require(&list, "mem-loads-aux", atom, &index), "unknown event");
}

TEST(generic_events_know_their_native_number)
{
    const struct {
        const char *model, *event;
        uint64_t number;
    } cases[] = {{"spr", "ref-cycles", 0x300},    {"zen4", "cycles", 0x76},
                 {"m1", "instructions", 0x8c},    {"yitian", "branches", 0x21},
                 {"yitian", "cache-misses", 0x3}, {"yitian", "LLC-load-misses", 0x37}};
    for (size_t i = 0; i < PMS_LENGTH(cases); i++) {
        ON_MODEL(cases[i].model);
        assert_ok(pms_events_parse(&list, cases[i].event));
        assert_true(list.events.items->encodings->native_known);
        assert_int_equal(list.events.items->encodings->native_config, cases[i].number);
    }
}

TEST(sampling_terms_are_kept)
{
    ON_MODEL("spr");
    assert_ok(pms_events_parse(&list, "cpu/mem-loads,ldlat=30,period=1000/pp,cs/freq=99/"));
    const struct pms_encoding *loads = list.events.items[0].encodings;
    assert_true(loads->period == 1000 && loads->config[1] == 30 && loads->modifiers.precise == 2);
    assert_int_equal(list.events.items[1].encodings->frequency, 99);
}

TEST(a_list_has_a_limit)
{
    ON_MODEL("spr");
    PMS_SCOPED(pms_text_release) struct pms_text text = {0};
    for (size_t i = 0; i < PMS_MAX_EVENTS; i++)
        pms_text_add(&text, i ? ",cs" : "cs");
    assert_ok(pms_events_parse(&list, pms_text_string(&text)));
    assert_fails(pms_events_parse(&list, "cs"), "limit of 65536 events");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(groups_become_bundles),
        cmocka_unit_test(a_failure_leaves_the_list_as_it_was),
        cmocka_unit_test(metric_inputs_that_count_the_same_are_one_event),
        cmocka_unit_test(a_metric_of_one_core_type_stays_on_it),
        cmocka_unit_test(generic_events_know_their_native_number),
        cmocka_unit_test(sampling_terms_are_kept),
        cmocka_unit_test(a_list_has_a_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
