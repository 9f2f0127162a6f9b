/* Measures one piece of code.   cc meter.c $(pkg-config --cflags --libs pmuscope) */
#include <pmuscope.h>
#include <stdlib.h>

static void work(void)
{
    enum { SIZE = 16 << 20, STRIDE = 4096 };
    volatile char *memory = malloc(SIZE);
    for (int i = 0; memory && i < SIZE; i += STRIDE)
        memory[i] = 1;
    free((void *)memory);
}

int main(void)
{
    struct pms_meter *meter;
    struct pms_error *error = pms_meter_open("page-faults,instructions,llc_load_miss_rate", &meter);
    if (!error) {
        pms_meter_start(meter);
        work();
        pms_meter_stop(meter);
        error = pms_meter_print(meter, PMS_PRINT_TEXT, stdout);
        pms_meter_close(meter);
    }
    if (error)
        fprintf(stderr, "%s\n", pms_error_message(error));
    pms_error_free(error);
    return error != NULL;
}
