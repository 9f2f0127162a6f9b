/*
 * The syntax of rules that single out events: rows "SELECTOR: EFFECT", separated by ';', of which
 * the first that matches applies. docs/planner.md describes it.
 */
#pragma once

#include "hardware/event/event.h"

struct pms_rule_row {
    struct pms_condition *items; /* all must hold */
    size_t count;
    const char *effect;
};

struct pms_counter_rule {
    struct pms_rule_row *items;
    size_t count;
};

PMS_MUST_USE struct pms_error *pms_rule_parse(struct pms_arena *arena, const struct pms_pmu *pmu,
                                              const char *text, struct pms_counter_rule *rule);

/* What a selector sees of an event. */
struct pms_rule_subject {
    const char *generic; /* or NULL */
    bool config_known;
    uint64_t config[PMS_CONFIG_WORDS];
};

/* The effect of the first row that matches, or NULL. */
const char *pms_rule_effect(struct pms_counter_rule rule, const struct pms_rule_subject *subject);

/* A format field of the PMU, or a whole word such as "config1". NULL when it has none. */
PMS_MUST_USE struct pms_error *pms_rule_field(const struct pms_pmu *pmu, const char *name,
                                              const struct pms_format_field **field);

/* "5" or "0x8d-0x90". */
PMS_MUST_USE struct pms_error *pms_rule_range(const char *text, uint64_t *low, uint64_t *high);
