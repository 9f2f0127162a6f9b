/* A PMU's format/ folder: where each term's value goes. */
#include <stdio.h>

#include "base/parse.h"
#include "hardware/machine/state.h"

static bool parse_bits(char *range, uint64_t *mask)
{
    const char *low = strsep(&range, "-");
    uint64_t first, last;
    if (!pms_parse_unsigned(low, &first) || !pms_parse_unsigned(range ? range : low, &last) ||
        first > last || last > 63)
        return false;
    *mask |= (UINT64_MAX >> (63 - last)) & (UINT64_MAX << first);
    return true;
}

/* "config1:0-7,32-35" */
static bool parse_format(char *text, struct pms_format_field *field)
{
    const char *word = strsep(&text, ":");
    int number = pms_equal(word, "config") ? 0 : pms_numbered_name(word, "config");
    if (!text || number < 0 || number >= PMS_CONFIG_WORDS)
        return false;
    field->word = (unsigned)number;
    while (text)
        if (!parse_bits(strsep(&text, ","), &field->mask))
            return false;
    return true;
}

static struct pms_error *read_field(struct pms_pmu_state *state, const char *name)
{
    struct pms_machine *machine = state->machine;
    struct pms_format_field *field =
        PMS_NEED(pms_arena_new(&machine->arena, struct pms_format_field, 1));
    field->name = PMS_NEED(pms_arena_strdup(&machine->arena, name));
    const char *text;
    PMS_TRY(
        pms_machine_read(machine, &text, PMS_PMU_FOLDER "/%s/format/%s", state->pmu.name, name));
    PMS_FREED char *copy = text ? PMS_NEED(strdup(text)) : NULL;
    if (copy && !parse_format(copy, field))
        return pms_error_new(PMS_ERROR_INVALID,
                             "format/%s of PMU %s is '%.60s', not bits of config to config3", name,
                             state->pmu.name, text);
    return pms_vector_push(&state->fields, field);
}

struct pms_error *pms_pmu_field(const struct pms_pmu *pmu, const char *name,
                                const struct pms_format_field **field)
{
    struct pms_pmu_state *state = pms_pmu_state(pmu);
    *field = NULL;
    size_t at = 0;
    while (at < state->fields.count && !pms_equal(state->fields.items[at]->name, name))
        at++;
    if (at == state->fields.count) {
        if (!*name || *name == '.' || strchr(name, '/') || strlen(name) > NAME_MAX)
            return NULL;
        PMS_TRY(read_field(state, name));
    }
    if (state->fields.items[at]->mask)
        *field = state->fields.items[at];
    return NULL;
}

struct pms_error *pms_pmu_field_names(const struct pms_pmu *pmu, const struct pms_strings **names)
{
    char path[sizeof(PMS_PMU_FOLDER "//format") + NAME_MAX];
    snprintf(path, sizeof(path), PMS_PMU_FOLDER "/%s/format", pmu->name);
    return pms_machine_listing(pms_pmu_state(pmu)->machine, path, names);
}

uint64_t pms_format_field_get(const struct pms_format_field *field, const uint64_t *config)
{
    uint64_t value = 0, place = 1;
    for (uint64_t bits = field->mask; bits; bits &= bits - 1, place <<= 1)
        if (config[field->word] & bits & -bits)
            value |= place;
    return value;
}

bool pms_format_field_set(const struct pms_format_field *field, uint64_t *config, uint64_t value)
{
    uint64_t spread = 0;
    for (uint64_t bits = field->mask; bits && value; bits &= bits - 1, value >>= 1)
        if (value & 1)
            spread |= bits & -bits;
    if (value)
        return false;
    config[field->word] = (config[field->word] & ~field->mask) | spread;
    return true;
}
