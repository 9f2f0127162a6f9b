/* Questions to a parsed rule. */
#include "hardware/rule/rule.h"

#include <fnmatch.h>

const struct pms_rule pms_no_rule = {0};

const struct pms_rule_term *pms_rule_term(const struct pms_rule *rule, const char *key)
{
    PMS_FOR_EACH (term, &rule->terms)
        if (pms_equal_any_case(term->key, key))
            return term;
    return NULL;
}

const char *pms_rule_text(const struct pms_rule *rule, const char *key)
{
    const struct pms_rule_term *term = pms_rule_term(rule, key);
    return term && term->count ? term->items[0].text : NULL;
}

uint64_t pms_rule_number(const struct pms_rule *rule, const char *key)
{
    const struct pms_rule_term *term = pms_rule_term(rule, key);
    return term && term->count ? term->items[0].low : 0;
}

bool pms_rule_term_has(const struct pms_rule_term *term, uint64_t value)
{
    PMS_FOR_EACH (choice, term)
        if (choice->low <= (value & choice->mask) && (value & choice->mask) <= choice->high)
            return true;
    return false;
}

bool pms_rule_lists(const struct pms_rule *rule, const char *key, uint64_t value)
{
    PMS_FOR_EACH (term, &rule->terms)
        if (pms_equal_any_case(term->key, key) && pms_rule_term_has(term, value))
            return true;
    return false;
}

struct pms_error *pms_rule_field(const struct pms_pmu *pmu, const char *name,
                                 const struct pms_format_field **field)
{
    static const struct pms_format_field words[PMS_CONFIG_WORDS] = {
        {"config", 0, UINT64_MAX},
        {"config1", 1, UINT64_MAX},
        {"config2", 2, UINT64_MAX},
        {"config3", 3, UINT64_MAX},
    };
    for (*field = words; *field < words + PMS_CONFIG_WORDS; ++*field)
        if (pms_equal(name, (*field)->name))
            return NULL;
    return pms_pmu_field(pmu, name, field);
}

static bool names_generic(const struct pms_rule_term *condition, const char *generic)
{
    PMS_FOR_EACH (choice, condition)
        if (fnmatch(choice->text, generic, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

/* A condition on what is not known of the event fails, negated or not. */
static struct pms_error *test(const struct pms_rule_term *condition,
                              const struct pms_rule_subject *subject, bool *holds)
{
    if (pms_equal_any_case(condition->key, "generic")) {
        *holds =
            subject->generic && names_generic(condition, subject->generic) != condition->negated;
        return NULL;
    }
    const struct pms_format_field *field = NULL;
    if (subject->config_known)
        PMS_TRY(pms_rule_field(subject->pmu, condition->key, &field));
    *holds = field && pms_rule_term_has(condition, pms_format_field_get(field, subject->config)) !=
                          condition->negated;
    return NULL;
}

struct pms_error *pms_rule_select(const struct pms_rule *rule,
                                  const struct pms_rule_subject *subject,
                                  const struct pms_rule_row **row)
{
    *row = NULL;
    for (size_t i = 0; i < rule->rows.count && !*row; i++) {
        const struct pms_rule_terms *conditions = &rule->rows.items[i].conditions;
        bool holds = true;
        for (size_t k = 0; k < conditions->count && holds; k++)
            PMS_TRY(test(&conditions->items[k], subject, &holds));
        *row = holds ? &rule->rows.items[i] : NULL;
    }
    return NULL;
}
