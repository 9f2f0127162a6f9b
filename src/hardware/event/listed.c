/* The rule ListedEvents: some drivers open any number, and list in sysfs what really exists. */
#include <inttypes.h>

#include "base/parse.h"
#include "hardware/event/resolver.h"

void pms_listings_release(struct pms_event_memory *memory)
{
    PMS_FOR_EACH (listing, &memory->listings)
        pms_map_release(listing);
    pms_vector_release(&memory->listings);
    pms_map_release(&memory->listing_of_pmu);
}

/* The bits that tell an event from the others; 0 if sysfs would not list it in any case. */
static struct pms_error *identifying_bits(struct pms_resolver *resolver,
                                          const struct pms_encoding *encoding, uint64_t *mask)
{
    const struct pms_rule *rule;
    PMS_TRY(
        pms_encoding_rule(resolver->list->context, encoding->pmu, PMS_RULE_LISTED_EVENTS, &rule));
    *mask = 0;
    PMS_FOR_EACH (term, &rule->terms) {
        const struct pms_format_field *field;
        PMS_TRY(pms_pmu_field(encoding->pmu, term->key, &field));
        bool listable = field && field->word == 0 &&
                        (!term->count ||
                         pms_rule_term_has(term, pms_format_field_get(field, encoding->config)));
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
                                     uint64_t mask, const struct pms_map **listing)
{
    struct pms_event_memory *memory = resolver->list->memory;
    size_t known = pms_map_get(&memory->listing_of_pmu, (uintptr_t)pmu);
    if (known != PMS_NONE) {
        *listing = &memory->listings.items[known];
        return NULL;
    }
    PMS_TRY(pms_vector_push(&memory->listings, (struct pms_map){0}));
    struct pms_map *identities = pms_vector_last(&memory->listings);
    *listing = identities;
    const struct pms_strings *names;
    PMS_TRY(pms_pmu_event_names(pmu, &names));
    PMS_FOR_EACH (name, names) {
        const struct pms_driver_event *event;
        uint64_t identity;
        PMS_TRY(pms_pmu_event(pmu, *name, &event));
        if (!event)
            continue;
        PMS_TRY(identity_of(resolver, pmu, event, mask, &identity));
        PMS_TRY(pms_map_put(identities, identity, 0));
    }
    return pms_map_put(&memory->listing_of_pmu, (uintptr_t)pmu, memory->listings.count - 1);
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
    const struct pms_map *listing;
    PMS_TRY(read_listed(resolver, pmu, mask, &listing));
    identity = encoding->config[0] & mask;
    if (listing->count && pms_map_get(listing, identity) == PMS_NONE)
        encoding->unimplemented = PMS_NEED(pms_arena_printf(
            &resolver->list->arena, "%s does not implement this event (0x%" PRIx64 ")", pmu->name,
            identity));
    return NULL;
}
