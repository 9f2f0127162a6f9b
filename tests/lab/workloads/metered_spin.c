/*
 * usage: metered_spin NAMES CPU MILLISECONDS [CPU MILLISECONDS]...
 * Measures its own spinning with a meter, and prints the result as JSON.
 */
#include <pmuscope/region.h>

#include "spin.h"

int main(int argc, char **argv)
{
    struct pms_meter *meter;
    if (argc < 2 || pms_meter_open(argv[1], &meter))
        return 1;
    pms_meter_start(meter);
    spin(argv + 2);
    pms_meter_stop(meter);
    return pms_meter_print(meter, PMS_PRINT_JSON, stdout) ? 1 : 0;
}
