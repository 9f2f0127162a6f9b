#include "check.h"

#include <errno.h>
#include <math.h>
#include <pmuscope.h>
#include <pthread.h>
#include <sys/wait.h>

#include "faults.h"

static struct pms_meter *open_meter(const char *names)
{
    struct pms_meter *meter;
    assert_ok(pms_meter_open(names, &meter));
    return meter;
}

static void assert_faults(struct pms_meter *meter, size_t count)
{
    double value;
    pms_meter_read(meter, &value, 1);
    assert_in_range((size_t)value, count, count + FEW_MORE);
}

TEST(only_started_time_counts)
{
    struct pms_meter *meter = open_meter("page-faults");
    for (size_t round = 1; round <= 3; round++) {
        fault_times(500);
        pms_meter_start(meter);
        fault_times(1000);
        assert_faults(meter, 1000 * round);
        pms_meter_stop(meter);
        fault_times(500);
        assert_faults(meter, 1000 * round);
    }
    assert_in_range((size_t)pms_meter_value(meter, "Page-Faults"), 3000, 3000 + FEW_MORE);
    pms_meter_close(meter);
}

TEST(what_did_not_count_is_not_zero)
{
    struct pms_meter *meter = open_meter("software/config=9999,config1=1/, page-faults");
    double values[3];
    pms_meter_read(meter, values, 3);
    assert_true(isnan(values[1]));
    pms_meter_start(meter);
    pms_meter_stop(meter);
    pms_meter_read(meter, values, 3);
    assert_true(isnan(values[0]) && !isnan(values[1]) && isnan(values[2]));
    const struct pms_result *result;
    assert_ok(pms_meter_result(meter, &result));
    assert_int_equal(pms_result_count(result, 0)->status, PMS_UNSUPPORTED);
    assert_non_null(strstr(pms_result_count(result, 0)->reason, "lacks the event"));
    pms_meter_reset(meter);
    assert_true(isnan(pms_meter_value(meter, "page-faults")));
    pms_meter_close(meter);
}

TEST(events_and_metrics_mix)
{
    struct pms_meter *meter =
        open_meter("llc_load_miss_rate,{page-faults,task-clock},duration_time");
    pms_meter_start(meter);
    usleep(2000);
    pms_meter_stop(meter);
    double values[3];
    pms_meter_read(meter, values, 3);
    assert_true(values[2] >= 2e6);
    const struct pms_result *result;
    assert_ok(pms_meter_result(meter, &result));
    assert_string_equal(pms_result_metric(result, 0)->metric, "llc_load_miss_rate");
    pms_meter_close(meter);
    assert_fails(pms_meter_open("page-fualts", &meter), "page-faults");
    assert_fails(pms_meter_open("llc_load_mis_rate", &meter), "llc_load_miss_rate");
}

static void *fault_elsewhere(__attribute__((unused)) void *argument)
{
    fault_times(5000);
    return NULL;
}

TEST(other_threads_do_not_count)
{
    struct pms_meter *meter = open_meter("page-faults");
    pthread_t thread;
    pms_meter_start(meter);
    assert_int_equal(pthread_create(&thread, NULL, fault_elsewhere, NULL), 0);
    pthread_join(thread, NULL);
    assert_true(pms_meter_value(meter, "page-faults") < 2500);
    pms_meter_close(meter);
}

TEST(a_child_counts_itself_and_leaves_the_parent_alone)
{
    struct pms_meter *meter = open_meter("page-faults");
    pms_meter_start(meter);
    fault_times(1000);
    if (fork() == 0) {
        pms_meter_start(meter);
        fault_times(7000);
        pms_meter_stop(meter);
        double faults = pms_meter_value(meter, "page-faults");
        pms_meter_close(meter);
        _exit(faults >= 7000 && faults < 7500 ? 0 : 1);
    }
    int status;
    wait(&status);
    assert_int_equal(status, 0);
    fault_times(1000);
    assert_in_range((size_t)pms_meter_value(meter, "page-faults"), 2000, 2500);
    pms_meter_close(meter);
}

TEST(a_misspelt_name_is_not_an_uncounted_one)
{
    struct pms_meter *meter;
    double value = 0;
    assert_ok(pms_meter_open("page-faults,insn_per_cycle", &meter));
    assert_true(isnan(pms_meter_value(meter, "page-faults")) && errno == ENODATA);
    assert_true(isnan(pms_meter_value(meter, "page-fautls")) && errno == ENOENT);
    assert_true(isnan(pms_meter_value(meter, "insn_per_cycle")) && errno == ENODATA);
    assert_ok(pms_meter_find(meter, "page-faults", &value));
    assert_true(isnan(value));
    struct pms_error *error = pms_meter_find(meter, "page-fautls", &value);
    assert_int_equal(pms_error_code(error), PMS_ERROR_NOT_FOUND);
    assert_non_null(strstr(pms_error_message(error), "did you mean page-faults?"));
    pms_error_free(error);
    pms_meter_close(meter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_started_time_counts),
        cmocka_unit_test(what_did_not_count_is_not_zero),
        cmocka_unit_test(a_misspelt_name_is_not_an_uncounted_one),
        cmocka_unit_test(events_and_metrics_mix),
        cmocka_unit_test(other_threads_do_not_count),
        cmocka_unit_test(a_child_counts_itself_and_leaves_the_parent_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
