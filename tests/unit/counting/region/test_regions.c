#include "check.h"

#include <json.h>
#include <pmuscope.h>
#include <pthread.h>
#include <sys/wait.h>

#include "faults.h"

enum { THREADS = 4, ROUNDS = 50, PAGES = 20 };

PMS_DEFINE_OWNED(struct json_object, json_object_put)

static char *print(struct pms_regions *regions, enum pms_print_format format)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    assert_ok(pms_regions_print(regions, format, stream));
    fclose(stream);
    return text;
}

static struct json_object *report(struct pms_regions *regions)
{
    PMS_FREED char *text = print(regions, PMS_PRINT_JSON);
    return json_tokener_parse(text);
}

static struct json_object *at(struct json_object *document, const char *pointer)
{
    struct json_object *found;
    assert_int_equal(json_pointer_get(document, pointer, &found), 0);
    return found;
}

static void *work(void *regions)
{
    for (int round = 0; round < ROUNDS; round++) {
        pms_region_begin(regions, "outer");
        fault_times(PAGES);
        pms_region_begin(regions, "inner");
        fault_times(PAGES);
        pms_region_end(regions, "inner");
        pms_region_end(regions, "outer");
    }
    return NULL;
}

TEST(regions_nest_and_sum_over_threads)
{
    struct pms_regions *regions;
    pthread_t threads[THREADS - 1];
    assert_ok(pms_regions_open("page-faults", &regions));
    for (size_t i = 0; i < PMS_LENGTH(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, work, regions), 0);
    json_object_put(report(regions));
    work(regions);
    for (size_t i = 0; i < PMS_LENGTH(threads); i++)
        pthread_join(threads[i], NULL);

    PMS_OWNED(json_object_put) struct json_object *document = report(regions);
    assert_null(at(document, "/mistake"));
    assert_string_equal(json_object_get_string(at(document, "/regions/1/region")), "outer/inner");
    assert_int_equal(json_object_get_int(at(document, "/regions/1/calls")), THREADS * ROUNDS);
    assert_int_equal(json_object_get_int(at(document, "/regions/1/threads")), THREADS);
    int inner = json_object_get_int(at(document, "/regions/1/counts/0/value"));
    int outer = json_object_get_int(at(document, "/regions/0/counts/0/value"));
    int faults = THREADS * ROUNDS * PAGES;
    assert_in_range(inner, faults, faults * 3 / 2);
    assert_in_range(outer - inner, faults, faults * 3 / 2);
    pms_regions_close(regions);
}

static void *fault_in_calls(void *regions, size_t pages)
{
    for (int round = 0; round < ROUNDS; round++) {
        pms_region_begin(regions, "call");
        fault_times(pages);
        pms_region_end(regions, "call");
    }
    return NULL;
}

static void *fault_300_in_calls(void *regions)
{
    return fault_in_calls(regions, 300);
}

TEST(a_call_has_a_mean_and_a_spread_over_all_threads)
{
    struct pms_regions *regions;
    pthread_t thread;
    assert_ok(pms_regions_open("page-faults", &regions));
    assert_int_equal(pthread_create(&thread, NULL, fault_300_in_calls, regions), 0);
    fault_in_calls(regions, 100);
    pthread_join(thread, NULL);
    PMS_OWNED(json_object_put) struct json_object *document = report(regions);
    assert_string_equal(json_object_get_string(at(document, "/regions/0/per_call/1/name")),
                        "page-faults");
    assert_in_range(json_object_get_int(at(document, "/regions/0/per_call/1/mean")), 200, 203);
    assert_in_range(json_object_get_int(at(document, "/regions/0/per_call/1/stddev")), 99, 102);
    PMS_FREED char *text = print(regions, PMS_PRINT_TEXT);
    assert_non_null(strstr(text, " +- 10"));
    pms_regions_close(regions);
}

/* A breakpoint on pms_region_end() fires once inside each region, whatever the machine's load. */
TEST(the_cost_of_begin_and_end_is_shown_and_taken_off)
{
    struct pms_regions *regions;
    char event[64];
    void (*volatile end)(struct pms_regions *, const char *) = pms_region_end;
    snprintf(event, sizeof(event), "mem:%#jx:x", (uintmax_t)(uintptr_t)end);
    assert_ok(pms_regions_open(event, &regions));
    pms_region_begin(regions, "outer");
    for (int round = 0; round < ROUNDS; round++) {
        pms_region_begin(regions, "empty");
        end(regions, "empty");
    }
    end(regions, "outer");
    PMS_OWNED(json_object_put) struct json_object *document = report(regions);
    assert_int_equal(json_object_array_length(at(document, "/regions")), 2);
    assert_string_equal(json_object_get_string(at(document, "/regions/0/counts/0/status")),
                        "counted");
    assert_int_equal(json_object_get_int(at(document, "/regions/0/counts/0/value")), 0);
    assert_int_equal(json_object_get_int(at(document, "/regions/1/counts/0/value")), 0);
    assert_int_equal(json_object_get_int(at(document, "/regions/0/per_call/1/overhead")),
                     1 + ROUNDS);
    assert_int_equal(json_object_get_int(at(document, "/regions/1/per_call/1/overhead")), 1);
    assert_true(json_object_get_double(at(document, "/regions/1/per_call/0/overhead")) > 0);
    pms_regions_close(regions);
}

TEST(mistakes_are_reported)
{
    struct pms_regions *regions;
    assert_ok(pms_regions_open("page-faults", &regions));
    pms_region_begin(regions, "a\033[2J");
    pms_region_end(regions, "b");
    pms_region_end(regions, "a\033[2J");
    PMS_FREED char *text = print(regions, PMS_PRINT_TEXT);
    assert_non_null(strstr(text, "region 'b' was ended inside 'a\\x1b[2J'"));
    assert_null(strchr(text, '\033'));
    pms_regions_close(regions);
}

TEST(nesting_has_a_limit)
{
    struct pms_regions *regions;
    assert_ok(pms_regions_open("page-faults", &regions));
    for (int i = 0; i < 2 * PMS_DEEPEST_REGION; i++)
        pms_region_begin(regions, "again");
    for (int i = 0; i < 2 * PMS_DEEPEST_REGION; i++)
        pms_region_end(regions, "again");
    PMS_OWNED(json_object_put) struct json_object *document = report(regions);
    assert_non_null(strstr(json_object_get_string(at(document, "/mistake")), "deeper than 256"));
    assert_int_equal(json_object_array_length(at(document, "/regions")), PMS_DEEPEST_REGION);
    assert_int_equal(json_object_get_int(at(document, "/regions/0/calls")), 1);
    pms_regions_close(regions);
}

TEST(a_child_reports_only_its_own_regions)
{
    struct pms_regions *regions;
    assert_ok(pms_regions_open("page-faults", &regions));
    pms_region_begin(regions, "parent");
    if (fork() == 0) {
        work(regions);
        pms_region_end(regions, "parent");
        const char *text = print(regions, PMS_PRINT_CSV);
        _exit(strstr(text, ",outer/inner,,count,calls,,counted,50,") && !strstr(text, "parent")
                  ? 0
                  : 1);
    }
    int status;
    wait(&status);
    assert_int_equal(status, 0);
    pms_region_end(regions, "parent");
    PMS_OWNED(json_object_put) struct json_object *document = report(regions);
    assert_int_equal(json_object_array_length(at(document, "/regions")), 1);
    pms_regions_close(regions);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(regions_nest_and_sum_over_threads),
        cmocka_unit_test(a_call_has_a_mean_and_a_spread_over_all_threads),
        cmocka_unit_test(the_cost_of_begin_and_end_is_shown_and_taken_off),
        cmocka_unit_test(mistakes_are_reported),
        cmocka_unit_test(nesting_has_a_limit),
        cmocka_unit_test(a_child_reports_only_its_own_regions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
