/* Gathers the results of repeated runs into one, with the mean and each run's value. */
#pragma once

#include "base/intern.h"
#include "counting/result/result.h"

#define PMS_MAX_RUNS 1000000

struct pms_series PMS_VECTOR_OF(double);

/* Text keeps no single runs of a repeated measurement, only the standard error of each mean. */
struct pms_stated_runs {
    size_t runs;
    double elapsed_error;
    struct pms_series errors; /* one for each count; NaN where it is not known */
};

/* The rows of one kind: counts or metrics. */
struct pms_repeated_rows {
    struct pms_intern keys;
    PMS_VECTOR(struct pms_series) series;
};

/* A zeroed one is empty. */
struct pms_repeat {
    struct pms_result total;
    struct pms_repeated_rows counts, metrics;
    struct pms_intern texts;
};

/* Copies what it needs of the run. */
PMS_MUST_USE struct pms_error *pms_repeat_add(struct pms_repeat *repeat,
                                              const struct pms_result *run);

/* Completes `total`. No run can be added afterwards. */
PMS_MUST_USE struct pms_error *pms_repeat_finish(struct pms_repeat *repeat);

void pms_repeat_release(struct pms_repeat *repeat);
