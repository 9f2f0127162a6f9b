#include "check.h"
#include "views/memory/latency.h"

TEST(any_latency_comes_back_exactly_or_within_two_percent)
{
    uint64_t seed = 1;
    for (unsigned shift = 0; shift < 64; shift++) {
        uint64_t cycles = (random_next(&seed) | UINT64_C(1) << 63) >> shift;
        PMS_SCOPED(pms_latencies_release) struct pms_latencies latencies = {0};
        assert_ok(pms_latencies_add(&latencies, cycles));
        double median = pms_latencies_percentile(&latencies, 50);
        assert_true(median <= (double)cycles);
        assert_true(median >= (double)cycles * (cycles <= UINT16_MAX ? 1 : 0.98));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_latency_comes_back_exactly_or_within_two_percent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
