/* The events and constants of Intel's formulas, as the language of expr/ spells them. */
#pragma once

#include "base/text.h"

/* Appends an event with its suffixes, such as "UOPS_EXECUTED.CORE:c1:e1". */
PMS_MUST_USE struct pms_error *pms_intel_event(const char *written, struct pms_text *out);

/* What Intel's top-down formulas mean by SYSTEM_TSC_FREQ is not a frequency. */
enum pms_intel_tsc { PMS_TSC_FREQUENCY, PMS_TSC_TICKS_OF_ONE_CPU, PMS_TSC_TICKS_OF_ALL_CPUS };

PMS_MUST_USE struct pms_error *pms_intel_constant(const char *name, enum pms_intel_tsc tsc,
                                                  struct pms_text *out);
