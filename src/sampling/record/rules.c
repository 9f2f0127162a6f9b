#include "sampling/record/rules.h"

#include "base/parse.h"

struct pms_error *pms_sampling_rule_find(struct pms_context *context, struct pms_arena *arena,
                                         const struct pms_pmu *pmu, const char *name,
                                         struct pms_sampling_rule *rule)
{
    *rule = (struct pms_sampling_rule){name};
    const char *value = NULL;
    if (pmu->kind != PMS_PMU_SOFTWARE && !pmu->absent)
        PMS_TRY(pms_catalog_rule(context->catalog, pmu, name, &value));
    if (!value)
        return NULL;
    PMS_SCOPED(pms_vector_release) struct pms_strings words = {0};
    PMS_TRY(pms_split(arena, value, " \t", &words));
    rule->words.items =
        PMS_NEED(pms_arena_copy(arena, words.items, words.count, sizeof(*words.items)));
    rule->words.count = words.count;
    return NULL;
}

static const char *value_of(const char *word, const char *key)
{
    size_t length = strlen(key);
    return strncasecmp(word, key, length) == 0 && word[length] == '=' ? word + length + 1 : NULL;
}

const char *pms_sampling_rule_text(const struct pms_sampling_rule *rule, const char *key)
{
    PMS_FOR_EACH (word, &rule->words)
        if (value_of(*word, key))
            return value_of(*word, key);
    return NULL;
}

struct pms_error *pms_sampling_rule_number(const struct pms_sampling_rule *rule, const char *key,
                                           uint64_t *number)
{
    const char *text = pms_sampling_rule_text(rule, key);
    *number = 0;
    if (text && !pms_parse_unsigned(text, number))
        return pms_error_new(PMS_ERROR_INVALID, "in the rule %s, %s=%s is not a number", rule->name,
                             key, text);
    return NULL;
}

struct pms_error *pms_sampling_rule_lists(const struct pms_sampling_rule *rule, const char *key,
                                          const struct pms_encoding *encoding, bool *listed)
{
    *listed = false;
    PMS_FOR_EACH (word, &rule->words) {
        const char *value = value_of(*word, key);
        if (!value)
            continue;
        PMS_FREED char *pattern = PMS_NEED(strdup(value));
        char *mask_text = pattern;
        strsep(&mask_text, "/");
        uint64_t config, mask;
        if (!mask_text || !pms_parse_unsigned(pattern, &config) ||
            !pms_parse_unsigned(mask_text, &mask))
            return pms_error_new(PMS_ERROR_INVALID, "in the rule %s, %s is not %s=CONFIG/MASK",
                                 rule->name, *word, key);
        *listed |= encoding->native_known && (encoding->native_config & mask) == config;
    }
    return NULL;
}
