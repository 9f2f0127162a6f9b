/*
 * Times the meter beside PAPI and the bare system call, on the same four software events.
 * usage: meter pmuscope|papi|bare      Prints seconds for set-up, a read, and start, stop and read.
 */
#include <linux/perf_event.h>
#include <pmuscope.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#if __has_include(<papi.h>) && __has_include(<perfmon/pfmlib.h>)
#include <dlfcn.h>
#include <papi.h>
#include <perfmon/pfmlib.h>

/* PAPI counts nothing on a processor newer than itself. This makes its software events the default.
 */
__attribute__((visibility("default"))) pfm_err_t pfm_get_pmu_info(pfm_pmu_t pmu,
                                                                  pfm_pmu_info_t *output)
{
    static __typeof__(pfm_get_pmu_info) *real;
    if (!real)
        real = dlsym(RTLD_NEXT, "pfm_get_pmu_info");
    pfm_err_t result = real(pmu, output);
    if (result == PFM_SUCCESS && pmu == PFM_PMU_PERF_EVENT) {
        output->type = PFM_PMU_TYPE_CORE;
        output->is_dfl = 1;
        output->num_cntrs = 8;
    }
    return result;
}
#endif

enum { EVENTS = 4, ROUNDS = 200, CALLS = 500 };

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* The fastest round, as the others were disturbed. */
#define PRINT_TIME(...)                                                                            \
    do {                                                                                           \
        double best = 1;                                                                           \
        for (int round = 0; round < ROUNDS; round++) {                                             \
            double began = now();                                                                  \
            for (int call = 0; call < CALLS; call++) {                                             \
                __VA_ARGS__;                                                                       \
            }                                                                                      \
            double each = (now() - began) / CALLS;                                                 \
            best = each < best ? each : best;                                                      \
        }                                                                                          \
        printf("%.12f\n", best);                                                                   \
    } while (0)

static void require(int success)
{
    if (!success)
        exit(1);
}

static void time_pmuscope(void)
{
    struct pms_meter *meter;
    double values[EVENTS], opening = now();
    require(!pms_meter_open("page-faults,minor-faults,major-faults,cpu-migrations", &meter));
    printf("%.12f\n", now() - opening);
    pms_meter_start(meter);
    PRINT_TIME(pms_meter_read(meter, values, EVENTS));
    pms_meter_stop(meter);
    PRINT_TIME(pms_meter_start(meter), pms_meter_stop(meter),
               pms_meter_read(meter, values, EVENTS));
    require(values[0] >= 0);
    pms_meter_close(meter);
}

static void time_bare(void)
{
    static const unsigned configs[] = {PERF_COUNT_SW_PAGE_FAULTS, PERF_COUNT_SW_PAGE_FAULTS_MIN,
                                       PERF_COUNT_SW_PAGE_FAULTS_MAJ, PERF_COUNT_SW_CPU_MIGRATIONS};
    long long values[3 + EVENTS];
    int leader = -1;
    double opening = now();
    for (int i = 0; i < EVENTS; i++) {
        struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                       .size = sizeof(attr),
                                       .config = configs[i],
                                       .exclude_kernel = 1,
                                       .read_format = PERF_FORMAT_GROUP |
                                                      PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                      PERF_FORMAT_TOTAL_TIME_RUNNING};
        int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, leader, 0);
        require(fd >= 0);
        leader = i ? leader : fd;
    }
    printf("%.12f\n", now() - opening);
    PRINT_TIME(require(read(leader, values, sizeof(values)) > 0));
    PRINT_TIME(require(read(leader, values, sizeof(values)) > 0),
               require(read(leader, values, sizeof(values)) > 0));
}

static void time_papi(void)
{
#ifdef PAPI_VER_CURRENT
    static const char *const names[] = {"perf::PAGE-FAULTS", "perf::MINOR-FAULTS",
                                        "perf::MAJOR-FAULTS", "perf::CPU-MIGRATIONS"};
    long long values[EVENTS];
    int set = PAPI_NULL;
    double opening = now();
    require(PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT);
    require(PAPI_create_eventset(&set) == PAPI_OK);
    for (int i = 0; i < EVENTS; i++)
        require(PAPI_add_named_event(set, names[i]) == PAPI_OK);
    printf("%.12f\n", now() - opening);
    require(PAPI_start(set) == PAPI_OK);
    PRINT_TIME(PAPI_read(set, values));
    require(PAPI_stop(set, values) == PAPI_OK);
    PRINT_TIME(PAPI_start(set), PAPI_stop(set, values));
#else
    exit(1);
#endif
}

int main(int argc, char **argv)
{
    require(argc == 2);
    (strcmp(argv[1], "papi") == 0   ? time_papi
     : strcmp(argv[1], "bare") == 0 ? time_bare
                                    : time_pmuscope)();
    return 0;
}
