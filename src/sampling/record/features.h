/* The parts of a recording's header that describe the machine and the events. */
#pragma once

#include "sampling/perfdata/layout.h"
#include "sampling/record/selection.h"

#define PMS_KNOWN_FEATURES 32

/* A zeroed set is empty, and so is each feature that is left out. */
struct pms_features {
    struct pms_text bytes[PMS_KNOWN_FEATURES];
};

/* What is known before the first sample. With `brief`, each event lists only its first id. */
PMS_MUST_USE struct pms_error *pms_features_describe(struct pms_features *features,
                                                     const struct pms_selection *selection,
                                                     const char *const *command_line, bool brief);
PMS_MUST_USE struct pms_error *pms_features_check(const struct pms_features *features);
void pms_features_release(struct pms_features *features);

/* The size of the attributes as they are written: the oldest that holds all that is set. */
size_t pms_recorded_attr_size(const struct pms_selection *selection);
void pms_put_attr(struct pms_text *out, const struct pms_sampler *sampler, size_t size);

static inline void pms_put_u32(struct pms_text *out, uint32_t value)
{
    pms_text_append(out, &value, sizeof(value));
}

static inline void pms_put_u64(struct pms_text *out, uint64_t value)
{
    pms_text_append(out, &value, sizeof(value));
}

/* The string and its NUL, filled up with more to a multiple of 8 bytes. */
static inline void pms_put_padded(struct pms_text *out, const char *string)
{
    pms_text_add(out, string);
    pms_text_repeat(out, '\0', 8 - strlen(string) % 8);
}

/* A feature's string: its padded length, then the string. */
void pms_put_string(struct pms_text *out, const char *string);

/* A count that is raised as its items are appended. Returns its place. */
size_t pms_put_counter(struct pms_text *out);
void pms_raise_counter(struct pms_text *out, size_t counter);

/* hardware.c */
PMS_MUST_USE struct pms_error *pms_describe_hardware(struct pms_features *features,
                                                     const struct pms_selection *selection);

/* tracing.c: the formats of the tracepoints among the events; nothing if there is none. */
PMS_MUST_USE struct pms_error *pms_describe_tracepoints(struct pms_text *out,
                                                        const struct pms_selection *selection);
