#include "check.h"

#include <pmuscope.h>

static double value_in(struct pms_session *session, const char *metric)
{
    const struct pms_result *result;
    assert_ok(pms_session_start(session));
    assert_ok(pms_session_stop(session));
    assert_ok(pms_session_read(session, &result));
    assert_string_equal(pms_result_count(result, 0)->event, "cpu-clock");
    const struct pms_metric_value *row;
    for (size_t i = 0; (row = pms_result_metric(result, i)); i++)
        if (pms_equal(row->metric, metric))
            return row->value;
    fail_msg("%s has no row", metric);
    return 0;
}

/* #target_cpu follows the target as #core_wide does, and does so without SMT too. */
TEST(a_reused_request_follows_each_target)
{
    if (geteuid() != 0)
        skip();
    for (int first = 0; first < 2; first++) {
        struct pms_context *context;
        struct pms_request *request;
        struct pms_session *sessions[3];
        assert_ok(pms_context_open(NULL, &context));
        assert_ok(pms_request_new(context, &request));
        assert_ok(pms_request_add_events(request, "cpu-clock"));
        assert_ok(pms_request_define_metric(request, "wide=#target_cpu"));
        assert_ok(pms_request_define_metric(request, "ten=10 * wide + 0 * page-faults"));
        assert_ok(pms_request_add_metrics(request, "cpus_utilized"));
        for (int i = 0; i < 3; i++) {
            struct pms_target target = {sizeof(target), .all_cpus = (first + i) % 2};
            assert_ok(pms_session_open(request, &target, &sessions[i]));
        }
        for (int i = 0; i < 3; i++) {
            assert_true(value_in(sessions[i], "ten") == 10 * ((first + i) % 2));
            assert_true(value_in(sessions[i], "cpus_utilized") > 0);
            pms_session_free(sessions[i]);
        }
        pms_request_free(request);
        pms_context_free(context);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reused_request_follows_each_target),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
