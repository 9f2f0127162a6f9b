/* The rules that tables give about a PMU's encodings, each read once. */
#include <inttypes.h>

#include "base/parse.h"
#include "hardware/event/resolver.h"

static const char *const rule_names[PMS_RULE_COUNT] = {
    [PMS_RULE_EXCLUDES] = "Excludes",
    [PMS_RULE_IMPLIED_TERMS] = "ImpliedTerms",
    [PMS_RULE_RANGE_TERMS] = "RangeTerms",
    [PMS_RULE_LISTED_EVENTS] = "ListedEvents",
    [PMS_RULE_GENERIC_EVENTS] = "GenericEvents",
    [PMS_RULE_SUBSTITUTE_NAMES] = "SubstituteNames",
    [PMS_RULE_SUBSTITUTE_NUMBERS] = "SubstituteNumbers",
};

struct pms_pmu_rules {
    struct pms_terms terms[PMS_RULE_COUNT];
    bool read[PMS_RULE_COUNT];
    struct pms_map listed; /* the identities of the events in sysfs */
    bool listed_read;
};

void pms_rules_release(struct pms_event_memory *memory)
{
    PMS_FOR_EACH (rules, &memory->rules)
        pms_map_release(&(*rules)->listed);
    pms_vector_release(&memory->rules);
    pms_map_release(&memory->rules_of_pmu);
}

static struct pms_error *rules_of(struct pms_event_list *list, const struct pms_pmu *pmu,
                                  struct pms_pmu_rules **rules)
{
    struct pms_event_memory *memory = list->memory;
    size_t index = pms_map_get(&memory->rules_of_pmu, (uintptr_t)pmu);
    if (index != PMS_NONE) {
        *rules = memory->rules.items[index];
        return NULL;
    }
    *rules = PMS_NEED(pms_arena_new(&list->arena, struct pms_pmu_rules, 1));
    PMS_TRY(pms_vector_push(&memory->rules, *rules));
    return pms_map_put(&memory->rules_of_pmu, (uintptr_t)pmu, memory->rules.count - 1);
}

struct pms_error *pms_rule_terms(struct pms_resolver *resolver, const struct pms_pmu *pmu,
                                 enum pms_encoding_rule rule, struct pms_terms *terms)
{
    *terms = (struct pms_terms){0};
    if (pmu->absent || pmu->kind == PMS_PMU_SOFTWARE)
        return NULL;
    struct pms_pmu_rules *rules;
    PMS_TRY(rules_of(resolver->list, pmu, &rules));
    if (!rules->read[rule]) {
        const char *value;
        PMS_TRY(pms_catalog_rule(resolver->catalog, pmu, rule_names[rule], &value));
        struct pms_error *error =
            value ? pms_scan_terms(&resolver->list->arena, value, &rules->terms[rule]) : NULL;
        if (error)
            return pms_error_wrap(error, "the rule %s for %s", rule_names[rule], pmu->name);
        rules->read[rule] = true;
    }
    *terms = rules->terms[rule];
    return NULL;
}

struct pms_error *pms_rule_value(struct pms_resolver *resolver, const struct pms_pmu *pmu,
                                 enum pms_encoding_rule rule, const char *term, const char **value)
{
    struct pms_terms terms;
    PMS_TRY(pms_rule_terms(resolver, pmu, rule, &terms));
    const struct pms_term *found = pms_terms_find(terms, term);
    *value = found ? found->value.text : NULL;
    return NULL;
}

struct pms_error *pms_parse_range(const char *text, uint64_t *first, uint64_t *last, bool *valid)
{
    const char *dash = strchrnul(text, '-');
    PMS_FREED char *low = PMS_NEED(strndup(text, (size_t)(dash - text)));
    *valid = pms_parse_unsigned(low, first) && pms_parse_unsigned(*dash ? dash + 1 : low, last) &&
             *first <= *last;
    return NULL;
}

/* `ranges` is such as "0x1-0x1d|0x20". */
static struct pms_error *within(struct pms_arena *arena, const char *ranges, uint64_t value,
                                bool *inside)
{
    PMS_SCOPED(pms_vector_release) struct pms_strings pieces = {0};
    PMS_TRY(pms_split(arena, ranges, "|", &pieces));
    *inside = false;
    PMS_FOR_EACH (piece, &pieces) {
        uint64_t first, last;
        bool valid;
        PMS_TRY(pms_parse_range(*piece, &first, &last, &valid));
        if (!valid)
            return pms_error_new(PMS_ERROR_INVALID,
                                 "the rule ListedEvents has a bad range, '%.40s'", *piece);
        *inside |= first <= value && value <= last;
    }
    return NULL;
}

/* The bits that tell an event from the others; 0 if sysfs would not list it in any case. */
static struct pms_error *identifying_bits(struct pms_resolver *resolver,
                                          const struct pms_encoding *encoding, uint64_t *mask)
{
    struct pms_terms fields;
    PMS_TRY(pms_rule_terms(resolver, encoding->pmu, PMS_RULE_LISTED_EVENTS, &fields));
    *mask = 0;
    PMS_FOR_EACH (term, &fields) {
        const struct pms_format_field *field;
        PMS_TRY(pms_pmu_field(encoding->pmu, term->name.text, &field));
        bool listable = field && field->word == 0;
        if (listable && term->value.text)
            PMS_TRY(within(resolver->scratch, term->value.text,
                           pms_format_field_get(field, encoding->config), &listable));
        *mask = listable ? *mask | field->mask : 0;
        if (!listable)
            break;
    }
    return NULL;
}

static struct pms_error *identity_of(struct pms_resolver *resolver, const struct pms_pmu *pmu,
                                     const struct pms_driver_event *event, uint64_t mask,
                                     uint64_t *identity)
{
    uint64_t config[PMS_CONFIG_WORDS] = {0}, value;
    struct pms_terms terms;
    PMS_TRY(pms_scan_terms(resolver->scratch, event->terms, &terms));
    PMS_FOR_EACH (term, &terms) {
        const struct pms_format_field *field;
        PMS_TRY(pms_pmu_field(pmu, term->name.text, &field));
        if (field && term->value.text && pms_parse_unsigned(term->value.text, &value))
            pms_format_field_set(field, config, value);
    }
    *identity = config[0] & mask;
    return NULL;
}

static struct pms_error *read_listed(struct pms_resolver *resolver, const struct pms_pmu *pmu,
                                     uint64_t mask, struct pms_pmu_rules *rules)
{
    const struct pms_strings *names;
    PMS_TRY(pms_pmu_event_names(pmu, &names));
    PMS_FOR_EACH (name, names) {
        const struct pms_driver_event *event;
        uint64_t identity;
        PMS_TRY(pms_pmu_event(pmu, *name, &event));
        if (!event)
            continue;
        PMS_TRY(identity_of(resolver, pmu, event, mask, &identity));
        PMS_TRY(pms_map_put(&rules->listed, identity, 0));
    }
    rules->listed_read = true;
    return NULL;
}

struct pms_error *pms_check_listed(struct pms_resolver *resolver,
                                   const struct pms_driver_event *namesake,
                                   struct pms_encoding *encoding)
{
    const struct pms_pmu *pmu = encoding->pmu;
    uint64_t mask, identity;
    PMS_TRY(identifying_bits(resolver, encoding, &mask));
    if (!mask)
        return NULL;
    /* The event of the same name usually settles it, which saves reading hundreds of files. */
    if (namesake)
        PMS_TRY(identity_of(resolver, pmu, namesake, mask, &identity));
    if (namesake && identity == (encoding->config[0] & mask))
        return NULL;
    struct pms_pmu_rules *rules;
    PMS_TRY(rules_of(resolver->list, pmu, &rules));
    if (!rules->listed_read)
        PMS_TRY(read_listed(resolver, pmu, mask, rules));
    identity = encoding->config[0] & mask;
    if (rules->listed.count && pms_map_get(&rules->listed, identity) == PMS_NONE)
        encoding->unimplemented = PMS_NEED(pms_arena_printf(
            &resolver->list->arena, "%s does not implement this event (0x%" PRIx64 ")", pmu->name,
            identity));
    return NULL;
}
