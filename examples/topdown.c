/* Top-down for one loop.   cc topdown.c $(pkg-config --cflags --libs pmuscope) */
#include <pmuscope.h>

static void divide(void)
{
    volatile unsigned long quotient = ~0UL;
    for (unsigned long i = 3; i < 10000000; i++)
        quotient = (quotient | 1UL << 63) / i;
}

int main(void)
{
    struct pms_meter *meter;
    const struct pms_result *result;
    struct pms_error *error = pms_meter_open("TopdownL1", &meter);
    if (error) {
        printf("no top-down on this machine: %s\n", pms_error_message(error));
        pms_error_free(error);
        return 0;
    }
    pms_meter_start(meter);
    divide();
    pms_meter_stop(meter);

    error = pms_meter_result(meter, &result);
    const struct pms_metric_value *metric;
    for (size_t i = 0; !error && (metric = pms_result_metric(result, i)); i++) {
        if (metric->status == PMS_METRIC_OK)
            printf("%-24s %5.1f%%\n", metric->metric, metric->value);
        else
            printf("%-24s %s\n", metric->metric, metric->reason);
    }
    pms_meter_close(meter);
    pms_error_free(error);
    return error != NULL;
}
