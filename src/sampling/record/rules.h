/* The tables' rules about sampling. A rule's value is words such as "counter=0 period=128". */
#pragma once

#include "hardware/event/event.h"

/* A zeroed rule is one that does not apply. */
struct pms_sampling_rule {
    const char *name;
    struct pms_strings words;
};

PMS_MUST_USE struct pms_error *pms_sampling_rule_find(struct pms_context *context,
                                                      struct pms_arena *arena,
                                                      const struct pms_pmu *pmu, const char *name,
                                                      struct pms_sampling_rule *rule);

/* The value of KEY=VALUE, or NULL. */
const char *pms_sampling_rule_text(const struct pms_sampling_rule *rule, const char *key);

/* 0 when the key is absent. */
PMS_MUST_USE struct pms_error *pms_sampling_rule_number(const struct pms_sampling_rule *rule,
                                                        const char *key, uint64_t *number);

/* Whether any of the rule's KEY=CONFIG/MASK words matches the event. */
PMS_MUST_USE struct pms_error *pms_sampling_rule_lists(const struct pms_sampling_rule *rule,
                                                       const char *key,
                                                       const struct pms_encoding *encoding,
                                                       bool *listed);
