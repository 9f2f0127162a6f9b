#include "hardware/tables/lint.h"

#include "base/parse.h"
#include "hardware/catalog/pattern.h"
#include "hardware/machine/pmu.h"
#include "hardware/tables/entry.h"

/* What is known of the fields of a section's PMU. */
struct widths {
    const struct pms_pmu *pmu; /* or NULL, and then: */
    struct pms_rule rule;      /* FieldWidths */
};

static bool is_for_cpus(const struct pms_draft_table *table, const char *patterns, bool any_counts)
{
    PMS_FOR_EACH (cpus, &table->cpus)
        if (**cpus ? pms_cpus_overlap(patterns, *cpus) : any_counts)
            return true;
    return false;
}

static struct pms_error *find_pmu(struct pms_machine *machine, const struct pms_draft_table *table,
                                  const struct pms_selector *selector, const struct pms_pmu **found)
{
    PMS_SCOPED(pms_vector_release) struct pms_pmus named = {0};
    const struct pms_pmus *pmus = &named;
    PMS_TRY(*selector->pmu ? pms_machine_match_pmus(machine, selector->pmu, &named)
                           : pms_machine_core_pmus(machine, &pmus));
    PMS_FOR_EACH (pmu, pmus) {
        const char *id, *identifier;
        PMS_TRY(pms_pmu_cpu_id(*pmu, &id));
        PMS_TRY(pms_pmu_identifier(*pmu, &identifier));
        const char *compat = selector->compat;
        if (!*found && !(*pmu)->absent && is_for_cpus(table, id, true) &&
            pms_cpus_overlap(selector->cpus, id) &&
            (!*compat || (identifier && pms_pattern_matches(compat, strlen(compat), identifier))))
            *found = *pmu;
    }
    return NULL;
}

static struct pms_error *find_widths(struct pms_arena *arena, const struct pms_index *index,
                                     const struct pms_draft_table *table, const char *pmu,
                                     struct pms_rule *rule)
{
    bool core = pms_is_core_unit(pmu) || pms_starts_with(pmu, "apple_");
    if (*table->architecture && !pms_list_has("x86 arm64", " ", table->architecture))
        return NULL;
    PMS_FOR_EACH (holder, &index->tables) {
        PMS_FOR_EACH_SECTION (section, index, holder) {
            const char *unit = pms_index_string(index, section->pmu);
            const char *cpus = pms_index_string(index, section->cpus);
            struct pms_rule found;
            PMS_TRY(pms_index_rule(arena, index, section, PMS_RULE_FIELD_WIDTHS, &found));
            if (found.text && (*unit ? !core && pms_pmu_name_matches(unit, pmu) : core) &&
                (!*cpus || is_for_cpus(table, cpus, false))) {
                *rule = found;
                return NULL;
            }
        }
    }
    return NULL;
}

/* 64 where nothing is known. */
static struct pms_error *width_of(const struct widths *widths, const char *term, unsigned *width)
{
    *width = 64;
    if (widths->pmu) {
        const struct pms_format_field *field;
        PMS_TRY(pms_pmu_field(widths->pmu, term, &field));
        if (field)
            *width = (unsigned)__builtin_popcountll(field->mask);
        return NULL;
    }
    *width = (unsigned)pms_rule_number(&widths->rule, term) ?: *width;
    return NULL;
}

static struct pms_error *check_widths(struct pms_draft *draft, const struct widths *widths,
                                      const struct pms_draft_row *event)
{
    PMS_FREED char *copy = PMS_NEED(strdup(event->row.value));
    for (char *terms = copy; terms;) {
        const char *text, *term = pms_next_term(&terms, &text);
        uint64_t value;
        unsigned width;
        PMS_TRY(width_of(widths, term, &width));
        if (!pms_parse_unsigned(text, &value) || value <= pms_low_bits(width))
            continue;
        const char *key = pms_entry_key_name(
            pms_register_of_term(term) ? PMS_KEY_MSR_VALUE : pms_entry_key_of_term(term));
        PMS_TRY(pms_draft_report(draft, pms_place_of_key(event->place, key), PMS_MISTAKE,
                                 "%s: %s %s is too wide for the %u bits of '%s'", event->row.name,
                                 key, text, width, term));
    }
    return NULL;
}

static struct pms_error *check_events(const struct pms_lint *lint, struct pms_draft *draft,
                                      const struct pms_draft_section *section)
{
    const struct pms_draft_table *table = &draft->tables.items[section->table];
    PMS_SCOPED(pms_arena_release) struct pms_arena arena = {0};
    struct widths widths = {0};
    PMS_TRY(find_widths(&arena, draft->built_in, table, section->selector.pmu, &widths.rule));
    PMS_TRY(find_pmu(lint->machine, table, &section->selector, &widths.pmu));
    PMS_FOR_EACH (event, &section->rows)
        PMS_TRY(check_widths(draft, &widths, event));
    return NULL;
}

/* A rule about a field that its PMU lacks would never apply. */
static struct pms_error *check_rules(const struct pms_lint *lint, struct pms_draft *draft,
                                     const struct pms_draft_section *section)
{
    const struct pms_pmu *pmu = NULL;
    PMS_TRY(
        find_pmu(lint->machine, &draft->tables.items[section->table], &section->selector, &pmu));
    if (!pmu)
        return NULL;
    PMS_SCOPED(pms_arena_release) struct pms_arena arena = {0};
    PMS_FOR_EACH (row, &section->rows) {
        struct pms_rule rule;
        const struct pms_format_field *field = NULL;
        PMS_TRY(pms_rule_parse(&arena, pms_rule_named(row->row.name), row->row.value, &rule));
        PMS_FOR_EACH (name, &rule.fields) {
            PMS_TRY(pms_rule_field(pmu, *name, &field));
            if (field)
                continue;
            PMS_TRY(pms_draft_report(draft, pms_place_of_key(row->place, "Value"), PMS_MISTAKE,
                                     "%s: %s has no field '%.60s'", row->row.name, pmu->name,
                                     *name));
            break;
        }
    }
    return NULL;
}

struct pms_error *pms_lint_rows(const struct pms_lint *lint)
{
    for (struct pms_draft *draft = lint->drafts; draft < lint->drafts + lint->draft_count;
         draft++) {
        PMS_FOR_EACH (section, &draft->sections) {
            if (section->kind == PMS_ROW_EVENT)
                PMS_TRY(check_events(lint, draft, section));
            if (section->kind == PMS_ROW_RULE)
                PMS_TRY(check_rules(lint, draft, section));
        }
    }
    return NULL;
}

bool pms_tables_meet(const struct pms_draft_table *a, const struct pms_draft_table *b)
{
    if (*a->architecture && *b->architecture && !pms_equal(a->architecture, b->architecture))
        return false;
    PMS_FOR_EACH (cpus, &a->cpus)
        if (is_for_cpus(b, *cpus, true))
            return true;
    return false;
}
