/* The names and the text format of what is exposed. */
#pragma once

#include "base/text.h"
#include "counting/result/result.h"

enum pms_family {
    PMS_FAMILY_EVENTS,
    PMS_FAMILY_SECONDS,
    PMS_FAMILY_BYTES,
    PMS_FAMILY_JOULES,
    PMS_FAMILY_COVERAGE,
    PMS_FAMILY_EVENT_FAILED,
    PMS_FAMILY_EVENT_FAILURE,
    PMS_FAMILY_METRIC,
    PMS_FAMILY_METRIC_FAILED,
    PMS_FAMILY_METRIC_FAILURE,
    PMS_FAMILY_UNOBSERVED,
    PMS_FAMILIES,
};

/* The samples of each family, which must stand together in the exposition. */
struct pms_families {
    struct pms_text samples[PMS_FAMILIES];
};

/* The counter family for an event's unit, and the factor to that family's base unit. */
enum pms_family pms_family_for_unit(const char *unit, double *factor);

/* Appends `,name="value"`, without the comma if it is the first. Leaves out an empty value. */
void pms_labels_add(struct pms_text *labels, const char *name, const char *value);

/* scope="S0-D1", and its parts as socket="0" and die="1". */
void pms_labels_add_scope(struct pms_text *labels, enum pms_scope_kind kind, const char *scope);

/* `reason`, unless it is NULL, becomes one more label. */
void pms_families_add(struct pms_families *families, enum pms_family family, const char *labels,
                      const char *reason, double value);

/* Moves the samples into the exposition. */
void pms_families_write(struct pms_families *families, struct pms_text *out);

void pms_families_release(struct pms_families *families);
