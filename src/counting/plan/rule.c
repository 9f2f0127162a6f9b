#include "counting/plan/rule.h"

#include <fnmatch.h>

#include "base/parse.h"

struct choice {
    const char *pattern;
    uint64_t low, high;
};

struct pms_condition {
    bool on_name, negated;
    const struct pms_format_field *field; /* NULL if the PMU lacks it */
    struct choice *items;
    size_t count;
};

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

struct pms_error *pms_rule_range(const char *text, uint64_t *low, uint64_t *high)
{
    char first[24] = "";
    size_t length = strcspn(text, "-");
    if (length < sizeof(first))
        memcpy(first, text, length);
    if (!pms_parse_unsigned(first, low) ||
        !pms_parse_unsigned(text[length] ? text + length + 1 : first, high) || *low > *high)
        return pms_error_new(PMS_ERROR_INVALID, "'%s' is neither a number nor a range", text);
    return NULL;
}

static struct pms_error *parse_condition(struct pms_arena *arena, const struct pms_pmu *pmu,
                                         const char *text, struct pms_condition *condition)
{
    const char *equals = strchr(text, '=');
    if (!equals || equals == text || !equals[1])
        return pms_error_new(PMS_ERROR_INVALID, "expected FIELD=VALUES, not '%s'", text);
    condition->negated = equals[-1] == '!';
    size_t length = (size_t)(equals - text) - condition->negated;
    const char *name = pms_trim(PMS_NEED(pms_arena_strndup(arena, text, length)));
    condition->on_name = pms_equal(name, "generic");
    if (!condition->on_name)
        PMS_TRY(pms_rule_field(pmu, name, &condition->field));

    PMS_SCOPED(pms_vector_release) struct pms_strings choices = {0};
    PMS_TRY(pms_split(arena, equals + 1, "|", &choices));
    condition->items = PMS_NEED(pms_arena_new(arena, struct choice, choices.count));
    PMS_FOR_EACH (written, &choices) {
        struct choice *choice = &condition->items[condition->count++];
        choice->pattern = *written;
        if (!condition->on_name)
            PMS_TRY(pms_rule_range(*written, &choice->low, &choice->high));
    }
    return NULL;
}

static struct pms_error *parse_row(struct pms_arena *arena, const struct pms_pmu *pmu,
                                   const char *text, struct pms_rule_row *row)
{
    char *selector = PMS_NEED(pms_arena_strdup(arena, text));
    char *colon = strchr(selector, ':');
    if (!colon)
        return pms_error_new(PMS_ERROR_INVALID, "expected SELECTOR: EFFECT, not '%s'", text);
    *colon = '\0';
    row->effect = pms_trim(colon + 1);
    PMS_SCOPED(pms_vector_release) struct pms_strings conditions = {0};
    PMS_TRY(pms_split(arena, selector, ",", &conditions));
    row->items = PMS_NEED(pms_arena_new(arena, struct pms_condition, conditions.count));
    PMS_FOR_EACH (condition, &conditions)
        if (!pms_equal(*condition, "*"))
            PMS_TRY(parse_condition(arena, pmu, *condition, &row->items[row->count++]));
    return NULL;
}

struct pms_error *pms_rule_parse(struct pms_arena *arena, const struct pms_pmu *pmu,
                                 const char *text, struct pms_counter_rule *rule)
{
    PMS_SCOPED(pms_vector_release) struct pms_strings rows = {0};
    PMS_TRY(pms_split(arena, text, ";", &rows));
    *rule =
        (struct pms_counter_rule){PMS_NEED(pms_arena_new(arena, struct pms_rule_row, rows.count))};
    PMS_FOR_EACH (row, &rows)
        PMS_TRY(parse_row(arena, pmu, *row, &rule->items[rule->count++]));
    return NULL;
}

static bool holds(const struct pms_condition *condition, const struct pms_rule_subject *subject)
{
    if (condition->on_name ? !subject->generic : !condition->field || !subject->config_known)
        return false;
    uint64_t value =
        condition->on_name ? 0 : pms_format_field_get(condition->field, subject->config);
    PMS_FOR_EACH (choice, condition)
        if (condition->on_name ? fnmatch(choice->pattern, subject->generic, FNM_CASEFOLD) == 0
                               : choice->low <= value && value <= choice->high)
            return !condition->negated;
    return condition->negated;
}

const char *pms_rule_effect(struct pms_counter_rule rule, const struct pms_rule_subject *subject)
{
    PMS_FOR_EACH (row, &rule) {
        size_t held = 0;
        while (held < row->count && holds(&row->items[held], subject))
            held++;
        if (held == row->count)
            return row->effect;
    }
    return NULL;
}
