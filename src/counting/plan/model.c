#include "counting/plan/model.h"

#include "base/map.h"
#include "base/parse.h"
#include "counting/plan/cpuid.h"

/* For a PMU that no table knows. Few have less, and a group that does not run is split. */
enum { USUAL_COUNTERS = 0xf };

static const char *const rule_names[PMS_EVENT_RULES] = {
    [PMS_RULE_FIXED_EVENTS] = "FixedEvents",
    [PMS_RULE_COUNTER_MASKS] = "CounterMasks",
    [PMS_RULE_SHARED_REGISTERS] = "SharedRegisters",
    [PMS_RULE_QUOTAS] = "Quotas",
    [PMS_RULE_LEADERS] = "Leaders",
};

static struct pms_error *in_rule(struct pms_error *error, const char *name,
                                 const struct pms_pmu *pmu)
{
    return error ? pms_error_wrap(error, "rule %s of %s", name, pmu->name) : NULL;
}

/* Leaves `value` alone when no table has the rule. */
static struct pms_error *read_number(struct pms_context *context, const struct pms_pmu *pmu,
                                     const char *name, uint64_t *value)
{
    const char *text;
    PMS_TRY(pms_catalog_rule(context->catalog, pmu, name, &text));
    if (text && !pms_parse_unsigned(text, value))
        return in_rule(pms_error_new(PMS_ERROR_INVALID, "'%s' is no number", text), name, pmu);
    return NULL;
}

/* A snapshot may hold what CPUID said on its host. */
static struct pms_error *ask_cpuid(struct pms_machine *machine, struct pms_arena *arena,
                                   const struct pms_pmu *pmu, struct pms_cpuid_counters *own)
{
    if (pms_machine_is_host(machine)) {
        *own = pms_cpuid_of_host(pmu);
        return NULL;
    }
    for (int fixed = 0; fixed < 2; fixed++) {
        const char *text, *path = PMS_NEED(pms_arena_printf(arena, "cpuid/%s/%s", pmu->name,
                                                            fixed ? "fixed" : "general"));
        PMS_TRY(pms_machine_value(machine, path, &text));
        if (text && !pms_parse_hex(text, fixed ? &own->fixed : &own->general))
            return pms_error_new(PMS_ERROR_INVALID, "%s: '%s' is no mask", path, text);
    }
    return NULL;
}

static struct pms_error *count_counters(struct pms_context *context, struct pms_arena *arena,
                                        struct pms_model *model)
{
    const struct pms_pmu *pmu = model->pmu;
    uint64_t fixed = 0, assumed = USUAL_COUNTERS, free_running = 0;
    PMS_TRY(read_number(context, pmu, "FreeRunning", &free_running));
    if (free_running) {
        model->source = PMS_COUNTERS_FREE_RUNNING;
        return NULL;
    }
    PMS_TRY(read_number(context, pmu, "GeneralCounters", &model->table_general));
    PMS_TRY(read_number(context, pmu, "FixedCounters", &fixed));
    PMS_TRY(read_number(context, pmu, "AssumedCounters", &assumed));
    struct pms_cpuid_counters own = {0};
    if (pmu->kind == PMS_PMU_CORE)
        PMS_TRY(ask_cpuid(context->machine, arena, pmu, &own));
    if (own.general) {
        model->source = PMS_COUNTERS_FROM_CPUID;
        model->counters = pms_counter_set(own.general, own.fixed);
    } else {
        model->source = model->table_general ? PMS_COUNTERS_FROM_TABLE : PMS_COUNTERS_ASSUMED;
        model->counters = pms_counter_set(model->table_general ?: assumed, fixed);
    }
    return NULL;
}

/* The watchdog counts cycles. Without a fixed counter for them, spare the low ones. */
static struct pms_error *find_watchdog(struct pms_context *context, struct pms_arena *arena,
                                       struct pms_model *model)
{
    const char *enabled = NULL;
    uint64_t takes_counter = 0;
    PMS_TRY(read_number(context, model->pmu, "WatchdogCounter", &takes_counter));
    if (takes_counter)
        PMS_TRY(pms_machine_value(context->machine, "proc/sys/kernel/nmi_watchdog", &enabled));
    if (!enabled || pms_equal(enabled, "0"))
        return NULL;
    struct pms_demand cycles;
    PMS_TRY(pms_model_demand(model, arena, "cycles", &(struct pms_encoding){0}, &cycles));
    uint64_t allowed = cycles.need.counters;
    if (allowed & PMS_ALL_FIXED)
        model->watchdog = allowed & -allowed;
    else if (allowed)
        model->watchdog = UINT64_C(1) << (63 - __builtin_clzll(allowed));
    return NULL;
}

struct pms_error *pms_model_load(struct pms_context *context, struct pms_arena *arena,
                                 const struct pms_pmu *pmu, struct pms_model *model)
{
    *model = (struct pms_model){pmu, .group_size = PMS_MOST_TOGETHER};
    if (pmu->absent)
        return NULL;
    PMS_TRY(count_counters(context, arena, model));
    uint64_t safe = UINT64_MAX, greedy = 0;
    PMS_TRY(read_number(context, pmu, "SafeCounters", &safe));
    PMS_TRY(read_number(context, pmu, "GroupSize", &model->group_size));
    PMS_TRY(read_number(context, pmu, "GreedyAllocation", &greedy));
    model->greedy = greedy;
    for (size_t i = 0; i < PMS_EVENT_RULES; i++) {
        const char *text;
        PMS_TRY(pms_catalog_rule(context->catalog, pmu, rule_names[i], &text));
        if (text)
            PMS_TRY(
                in_rule(pms_rule_parse(arena, pmu, text, &model->rules[i]), rule_names[i], pmu));
    }
    if (pmu->kind == PMS_PMU_CORE)
        PMS_TRY(find_watchdog(context, arena, model));
    model->safe = model->counters & ~model->watchdog & pms_counter_set(safe, PMS_ALL_FIXED);
    return NULL;
}

/* "fixed1,any" or "0-3". */
static struct pms_error *parse_counters(struct pms_arena *arena, const char *text, uint64_t *set)
{
    PMS_SCOPED(pms_vector_release) struct pms_strings pieces = {0};
    PMS_TRY(pms_split(arena, text, ",", &pieces));
    *set = 0;
    PMS_FOR_EACH (piece, &pieces) {
        bool fixed = pms_starts_with(*piece, "fixed");
        uint64_t most = fixed ? PMS_FIXED_BITS : PMS_COUNTER_BITS - PMS_FIXED_BITS;
        uint64_t low = 0, high = most - 1;
        if (!pms_equal(*piece, "any"))
            PMS_TRY(pms_rule_range(*piece + (fixed ? strlen("fixed") : 0), &low, &high));
        if (high >= most)
            return pms_error_new(PMS_ERROR_INVALID, "there is no counter '%s'", *piece);
        uint64_t range = (UINT64_C(2) << high) - (UINT64_C(1) << low);
        *set |= fixed ? range : pms_counter_set(range, 0);
    }
    return NULL;
}

/* Counters, or for a pair two such lists with a '+' between. */
static struct pms_error *parse_mask(struct pms_arena *arena, const char *text,
                                    struct pms_need *need)
{
    size_t length = strcspn(text, "+");
    const char *first = PMS_NEED(pms_arena_strndup(arena, text, length));
    PMS_TRY(parse_counters(arena, first, &need->counters));
    return text[length] ? parse_counters(arena, text + length + 1, &need->second) : NULL;
}

/* "NAME CAPACITY FIELD...", or "none". */
static struct pms_error *parse_claim(struct pms_arena *arena, const struct pms_pmu *pmu,
                                     const char *text, const uint64_t *config,
                                     struct pms_claim *claim)
{
    if (!text || pms_equal(text, "none"))
        return NULL;
    PMS_SCOPED(pms_vector_release) struct pms_strings words = {0};
    PMS_TRY(pms_split(arena, text, " ", &words));
    if (words.count < 2 || !pms_parse_unsigned(words.items[1], &claim->capacity) ||
        !claim->capacity)
        return pms_error_new(PMS_ERROR_INVALID, "expected NAME COUNT FIELD..., not '%s'", text);
    claim->name = words.items[0];
    for (size_t i = 2; i < words.count; i++) {
        const struct pms_format_field *field;
        PMS_TRY(pms_rule_field(pmu, words.items[i], &field));
        claim->value =
            pms_hash_mix(claim->value) ^ (field ? pms_format_field_get(field, config) : 0);
    }
    return NULL;
}

/* Rules restate the driver, which has the last word; an event's own table comes next. */
static struct pms_error *find_counters(const struct pms_model *model, struct pms_arena *arena,
                                       const struct pms_rule_subject *subject,
                                       const struct pms_encoding *encoding, struct pms_need *need)
{
    for (size_t i = PMS_RULE_FIXED_EVENTS; i <= PMS_RULE_COUNTER_MASKS; i++) {
        const char *effect = pms_rule_effect(model->rules[i], subject);
        if (effect)
            return in_rule(parse_mask(arena, effect, need), rule_names[i], model->pmu);
    }
    /* With SMT off, some processors have more counters than their table's "any". */
    bool any =
        encoding->counters ? encoding->counters == model->table_general : !encoding->fixed_counters;
    need->counters =
        pms_counter_set(any ? UINT64_MAX : encoding->counters, encoding->fixed_counters);
    return NULL;
}

struct pms_error *pms_model_demand(const struct pms_model *model, struct pms_arena *arena,
                                   const char *generic, const struct pms_encoding *encoding,
                                   struct pms_demand *demand)
{
    struct pms_rule_subject subject = {generic, encoding->native_known};
    memcpy(subject.config, encoding->config, sizeof(subject.config));
    if (encoding->native_known)
        subject.config[0] = encoding->native_config;
    const char *leader = pms_rule_effect(model->rules[PMS_RULE_LEADERS], &subject);
    *demand = (struct pms_demand){.leader = leader};

    struct pms_need *need = &demand->need;
    if (!leader && model->source != PMS_COUNTERS_FREE_RUNNING) {
        PMS_TRY(find_counters(model, arena, &subject, encoding, need));
        need->counters &= model->counters;
        need->second &= model->counters;
        demand->unplaceable = !need->counters;
    }
    for (size_t i = PMS_RULE_SHARED_REGISTERS; i <= PMS_RULE_QUOTAS; i++) {
        const char *effect = pms_rule_effect(model->rules[i], &subject);
        struct pms_claim *claim = i == PMS_RULE_QUOTAS ? &need->quota : &need->shared;
        PMS_TRY(in_rule(parse_claim(arena, model->pmu, effect, subject.config, claim),
                        rule_names[i], model->pmu));
    }
    return NULL;
}
