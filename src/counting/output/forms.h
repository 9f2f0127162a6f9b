/* The forms of output, and what they share. */
#pragma once

#include "counting/output/output.h"

typedef struct pms_error *pms_output_form(const struct pms_output *output,
                                          const struct pms_result *result, struct pms_sink *sink);
pms_output_form pms_output_text, pms_output_csv, pms_output_json, pms_output_perf;

/* Appends the event's name with its PMU if rows are split by PMU, and ":u" if that was forced. */
void pms_output_event_name(const struct pms_output *output, const struct pms_count *count,
                           struct pms_text *name);

/* "<not counted>" or "<not supported>", as perf has them. */
const char *pms_output_missing_word(enum pms_count_status status);

/* The ratio of this row, if it has a value. `next` starts at 0 and follows the rows in order. */
const struct pms_ratio *pms_output_ratio(const struct pms_result *result, size_t row, size_t *next,
                                         struct pms_metric_value *value);

/* For a rate per second: divides it by 1000 as often as suits, and returns "", "K", "M" or "G". */
const char *pms_output_rate_prefix(double *value);

/* The standard error of the mean, in percent of the mean, as perf shows it; NaN without runs. */
double pms_output_spread(struct pms_summary summary);

/* Of a count's runs, or as they were stated. */
struct pms_summary pms_output_summary(const struct pms_output *output,
                                      const struct pms_result *result, size_t row);
