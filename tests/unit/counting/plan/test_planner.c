/* Whole plans on the machine models, checked against what the drivers would do. */
#include "check.h"

#include "counting/plan/plan.h"

static struct pms_context *open_model(const char *name)
{
    struct pms_context *context;
    struct pms_context_options options = {sizeof(options), machine_model(name)};
    assert_ok(pms_context_open(&options, &context));
    return context;
}

/* One event of each kind that the M1 driver tells apart, with the counters that it allows. */
static const struct {
    unsigned event, counters;
} m1_kinds[] = {
    {0x02, 0x3fd}, {0x8c, 0x082}, {0x01, 0x080}, {0x8d, 0x0e0},
    {0xf5, 0x054}, {0xf8, 0x0fc}, {0xa3, 0x3fc},
};

static bool m1_feasible(const unsigned *counts)
{
    for (unsigned chosen = 1; chosen < 1U << PMS_LENGTH(m1_kinds); chosen++) {
        unsigned counters = 0, events = 0;
        for (size_t i = 0; i < PMS_LENGTH(m1_kinds); i++) {
            counters |= chosen >> i & 1 ? m1_kinds[i].counters : 0;
            events += chosen >> i & 1 ? counts[i] : 0;
        }
        if (events > (unsigned)__builtin_popcount(counters))
            return false;
    }
    return true;
}

static void open_as_the_m1_driver(const struct pms_plan *plan, const struct pms_group *group)
{
    unsigned used = 0;
    for (size_t i = 0; i < group->count; i++) {
        const struct pms_group_member *member = &plan->members.items[group->first_member + i];
        unsigned allowed = 0;
        for (size_t kind = 0; kind < PMS_LENGTH(m1_kinds); kind++)
            if (m1_kinds[kind].event == member->encoding->config[0])
                allowed = m1_kinds[kind].counters & ~used;
        assert_int_not_equal(allowed, 0);
        assert_int_equal(member->counter, __builtin_ctz(allowed));
        used |= allowed & -allowed;
    }
}

static void check_m1_set(struct pms_context *context, const unsigned *counts, uint64_t *seed)
{
    unsigned events[16], count = 0;
    for (size_t kind = 0; kind < PMS_LENGTH(m1_kinds); kind++) {
        for (unsigned i = 0; i < counts[kind]; i++) {
            size_t at = random_below(seed, ++count);
            events[count - 1] = at + 1 < count ? events[at] : 0;
            events[at] = m1_kinds[kind].event;
        }
    }
    bool braces = random_below(seed, 2), feasible = m1_feasible(counts);
    PMS_SCOPED(pms_text_release) struct pms_text text = {0};
    for (unsigned i = 0; i < count; i++)
        pms_text_printf(&text, "%sapple_firestorm_pmu/event=%u/",
                        i        ? ","
                        : braces ? "{"
                                 : "",
                        events[i]);
    pms_text_add(&text, braces ? "}" : "");
    PMS_SCOPED(pms_events_release) struct pms_event_list list = {context};
    PMS_SCOPED(pms_plan_release) struct pms_plan plan = {0};
    assert_ok(pms_events_parse(&list, pms_text_string(&text)));
    if (braces && !feasible) {
        assert_fails(pms_plan_build(&list, &plan), "too few counters");
        return;
    }
    assert_ok(pms_plan_build(&list, &plan));
    assert_int_equal(plan.groups.count, feasible ? 1 : 2);
    assert_int_equal(plan.members.count, count);
    PMS_FOR_EACH (group, &plan.groups)
        open_as_the_m1_driver(&plan, group);
}

/* Visits every feasible set once, and each set that has one event too many. */
static size_t check_m1_sets(struct pms_context *context, unsigned *counts, size_t first,
                            uint64_t *seed)
{
    size_t feasible = 0;
    for (size_t kind = first; kind < PMS_LENGTH(m1_kinds); kind++) {
        counts[kind]++;
        check_m1_set(context, counts, seed);
        if (m1_feasible(counts))
            feasible += 1 + check_m1_sets(context, counts, kind, seed);
        counts[kind]--;
    }
    return feasible;
}

TEST(every_feasible_set_of_m1_events_makes_one_group)
{
    PMS_OWNED(pms_context_free) struct pms_context *context = open_model("m1");
    unsigned counts[PMS_LENGTH(m1_kinds)] = {0};
    assert_int_equal(check_m1_sets(context, counts, 0, &(uint64_t){3}), 4773);
}

TEST(each_bundle_reads_its_own_group)
{
    PMS_OWNED(pms_context_free) struct pms_context *context = open_model("zen4");
    PMS_SCOPED(pms_events_release) struct pms_event_list list = {context};
    assert_ok(pms_events_parse(&list, "r11,r12,r13,r14,r15,r16,r17,r18,r19"));
    const size_t uses[] = {0, 1, 2, 3, 4, 0, 5, 6, 7, 8};
    for (size_t i = 0; i < PMS_LENGTH(uses); i++)
        assert_ok(pms_vector_push(&list.uses, uses[i]));
    for (size_t i = 0; i < 2; i++)
        assert_ok(pms_vector_push(&list.bundles,
                                  (struct pms_bundle){PMS_BUNDLE_PREFERRED, "metric", 5 * i, 5}));
    PMS_SCOPED(pms_plan_release) struct pms_plan plan = {0};
    assert_ok(pms_plan_build(&list, &plan));
    assert_int_equal(plan.members.count, 10);
    assert_int_equal(plan.sums.count, 10);
    for (size_t i = 0; i < PMS_LENGTH(uses); i++) {
        const struct pms_event_sum *sum = &plan.sums.items[plan.sum_of_use.items[i]];
        assert_int_equal(plan.members.items[sum->members[0]].event, uses[i]);
        assert_int_equal(plan.members.items[sum->members[0]].group, i / 5);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_feasible_set_of_m1_events_makes_one_group),
        cmocka_unit_test(each_bundle_reads_its_own_group),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
