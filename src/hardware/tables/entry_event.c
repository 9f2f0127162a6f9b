/* An event's entry becomes terms and counter masks. */
#include <ctype.h>
#include <stdio.h>

#include "hardware/tables/entry.h"

enum { FIXED_COUNTER_BASE = 32, UNCORE_FIXED_EVENT = 0xff };

/* In the order in which they are written. A value of 0 is left out. */
static const struct {
    enum pms_entry_key key;
    const char *term;
} modifiers[] = {
    {PMS_KEY_UMASK, "umask"},
    {PMS_KEY_COUNTER_MASK, "cmask"},
    {PMS_KEY_INVERT, "inv"},
    {PMS_KEY_EDGE_DETECT, "edge"},
    {PMS_KEY_ANY_THREAD, "any"},
    {PMS_KEY_EQUAL, "eq"},
    {PMS_KEY_PORT_MASK, "ch_mask"},
    {PMS_KEY_FC_MASK, "fc_mask"},
    {PMS_KEY_NODE_TYPE, "type"},
    {PMS_KEY_RDWR_MASK, "rdwrmask"},
    {PMS_KEY_EN_ALL_CORES, "enallcores"},
    {PMS_KEY_EN_ALL_SLICES, "enallslices"},
    {PMS_KEY_SLICE_ID, "sliceid"},
    {PMS_KEY_THREAD_MASK, "threadmask"},
};

/* The first of these that the entry has names the event. */
static const struct {
    enum pms_entry_key key;
    const char *term;
} codes[] = {
    {PMS_KEY_CONFIG_CODE, "config"},
    {PMS_KEY_EVENTID_CODE, "eventid"},
    {PMS_KEY_EVENT_CODE, "event"},
};

static const struct {
    uint64_t first, last;
    const char *term;
} registers[] = {
    {0x1a6, 0x1a7, "offcore_rsp"},
    {0x3e0, 0x3e3, "offcore_rsp"},
    {0x3f6, 0x3f6, "ldlat"},
    {0x3f7, 0x3f7, "frontend"},
};

/*
 * Tables give the events of Intel's fixed counters as event 0, which is not how Linux knows them,
 * and the older ones number those counters from 1.
 */
static const struct fixed_event {
    const char *name;
    uint64_t code, umask, any_thread;
    unsigned counter;
} fixed_events[] = {
    {"inst_retired.any", 0xc0, 0, 0, 0},        {"inst_retired.any_p", 0xc0, 0, 0, 0},
    {"cpu_clk_unhalted.thread", 0x3c, 0, 0, 1}, {"cpu_clk_unhalted.thread_any", 0x3c, 0, 1, 1},
    {"cpu_clk_unhalted.core", 0x3c, 0, 0, 1},   {"cpu_clk_unhalted.ref", 0, 3, 0, 2},
    {"cpu_clk_unhalted.ref_tsc", 0, 3, 0, 2},
};

enum pms_entry_key pms_entry_key_of_term(const char *term)
{
    for (size_t i = 0; i < PMS_LENGTH(codes); i++)
        if (pms_equal(codes[i].term, term))
            return codes[i].key;
    for (size_t i = 0; i < PMS_LENGTH(modifiers); i++)
        if (pms_equal(modifiers[i].term, term) && modifiers[i].key != PMS_KEY_EQUAL)
            return modifiers[i].key;
    return PMS_KEY_FILTER;
}

uint64_t pms_register_of_term(const char *term)
{
    for (size_t i = 0; i < PMS_LENGTH(registers); i++)
        if (pms_equal(registers[i].term, term))
            return registers[i].first;
    return 0;
}

char *pms_next_term(char **terms, const char **value)
{
    char *rest = strsep(terms, ","), *name = strsep(&rest, "=");
    *value = rest ? rest : "";
    return name;
}

static struct pms_error *read_counters(struct pms_draft_entry *entry, struct pms_catalog_row *row)
{
    const char *text = entry->values[PMS_KEY_COUNTER];
    bool fixed = text && strncasecmp(text, "fixed", 5) == 0;
    if (fixed)
        text += strcspn(text, "0123456789");
    if (fixed && !*text)
        row->fixed_counters = 1;
    while (text && *text) {
        char *end;
        unsigned long first = strtoul(text, &end, 10);
        unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
        if (!isdigit((unsigned char)*text) || first > last || last > 63)
            return pms_draft_entry_fault(entry, PMS_KEY_COUNTER,
                                         "is not a list of counters from 0 to 63");
        uint64_t mask = pms_low_bits(last + 1) & ~pms_low_bits(first);
        if (fixed)
            row->fixed_counters |= mask;
        else if (first >= FIXED_COUNTER_BASE)
            row->fixed_counters |= mask >> FIXED_COUNTER_BASE;
        else
            row->counters |= mask;
        text = end + strspn(end, ",; ");
    }
    return NULL;
}

static void correct_fixed_event(uint64_t *numbers, struct pms_catalog_row *row)
{
    /* Any other code is somebody's own definition of the name. */
    uint64_t code = numbers[PMS_KEY_EVENT_CODE];
    if (code != 0 && code != 0x0a && code != 0x3c && code != 0xc0)
        return;
    for (const struct fixed_event *known = fixed_events;
         known < fixed_events + PMS_LENGTH(fixed_events); known++) {
        if (!pms_equal_any_case(row->name, known->name))
            continue;
        numbers[PMS_KEY_EVENT_CODE] = known->code;
        numbers[PMS_KEY_UMASK] = known->umask;
        numbers[PMS_KEY_ANY_THREAD] = known->any_thread;
        if (!known->code)
            row->counters = 0;
        if (row->fixed_counters || !known->code)
            row->fixed_counters = UINT64_C(1) << known->counter;
    }
}

/* Above its eight bits an IIO unit mask only repeats the port and flow class masks. */
static struct pms_error *split_iio_umask(struct pms_draft_entry *entry, uint64_t *numbers)
{
    uint64_t excess = numbers[PMS_KEY_UMASK] >> 8;
    if (excess & ~UINT64_C(0x7fff0))
        return pms_draft_entry_fault(entry, entry->from_intel ? PMS_KEY_UMASK_EXT : PMS_KEY_UMASK,
                                     "is too wide for an IIO event");
    entry->umask_cut = excess && !entry->from_intel;
    numbers[PMS_KEY_UMASK] &= 0xff;
    if (!numbers[PMS_KEY_PORT_MASK])
        numbers[PMS_KEY_PORT_MASK] = excess >> 4 & 0xfff;
    if (!numbers[PMS_KEY_FC_MASK])
        numbers[PMS_KEY_FC_MASK] = excess >> 16 & 7;
    return NULL;
}

/* Linux has PMUs of their own for free-running counters, and numbers them by kind and index. */
static struct pms_error *number_free_running(struct pms_draft_entry *entry, char *pmu,
                                             uint64_t *numbers)
{
    static const struct {
        const char *pmu, *word;
        uint64_t umask;
    } kinds[] = {
        {"iio", "CLOCKTICKS", 0x10},     {"iio", "BANDWIDTH_IN", 0x20},
        {"iio", "BANDWIDTH_OUT", 0x30},  {"imc", "CLOCKTICKS", 0x10},
        {"imc", "TOTAL_REQCOUNT", 0x10}, {"imc", "RDCAS_COUNT", 0x20},
        {"imc", "WRCAS_COUNT", 0x30},
    };
    const char *name = entry->values[PMS_KEY_EVENT_NAME];
    const char *part = strstr(name, ".PART"), *box = strstr(name, "_MC");
    for (size_t i = 0; i < PMS_LENGTH(kinds); i++) {
        if (!pms_equal(pmu, kinds[i].pmu) || !strstr(name, kinds[i].word))
            continue;
        memset(numbers, 0, PMS_ENCODING_KEYS * sizeof(*numbers));
        numbers[PMS_KEY_EVENT_CODE] = UNCORE_FIXED_EVENT;
        numbers[PMS_KEY_UMASK] = kinds[i].umask + (part ? strtoul(part + 5, NULL, 10) % 16 : 0);
        bool one_box = box && isdigit((unsigned char)box[3]);
        snprintf(pmu, PMS_LONGEST_UNIT + 1, "%s_free_running%s%.*s", kinds[i].pmu,
                 one_box ? "_" : "", one_box, one_box ? box + 3 : "");
        return NULL;
    }
    return pms_draft_entry_fault(entry, PMS_KEY_COUNTER_TYPE,
                                 "has no known encoding for this event");
}

static struct pms_error *adapt_intel_uncore(struct pms_draft_entry *entry, char *pmu,
                                            uint64_t *numbers, struct pms_catalog_row *row)
{
    const char *type = entry->values[PMS_KEY_COUNTER_TYPE];
    row->per_package = true;
    if (type && pms_equal_any_case(type, "FREERUN"))
        return number_free_running(entry, pmu, numbers);
    if (row->fixed_counters || (type && pms_equal_any_case(type, "FIXED"))) {
        numbers[PMS_KEY_EVENT_CODE] = UNCORE_FIXED_EVENT;
        numbers[PMS_KEY_UMASK] = 0;
        row->counters = 0;
        row->fixed_counters = 1;
    }
    return NULL;
}

static void add_term(struct pms_text *terms, const char *term, uint64_t value)
{
    if (terms->length)
        pms_text_char(terms, ',');
    pms_text_add(terms, term);
    pms_text_add(terms, "=0x");
    pms_text_hex(terms, value);
}

static struct pms_error *add_register(struct pms_draft_entry *entry, const uint64_t *numbers,
                                      struct pms_text *terms)
{
    uint64_t address = numbers[PMS_KEY_MSR_INDEX];
    for (size_t i = 0; address && i < PMS_LENGTH(registers); i++) {
        if (address >= registers[i].first && address <= registers[i].last) {
            add_term(terms, registers[i].term, numbers[PMS_KEY_MSR_VALUE]);
            return NULL;
        }
    }
    return address
               ? pms_draft_entry_fault(entry, PMS_KEY_MSR_INDEX, "is no register that Linux sets")
               : NULL;
}

/* perf's Filter is terms. Intel's names a register, whose value FILTER_VALUE has. */
static struct pms_error *add_filter(struct pms_draft_entry *entry, const uint64_t *numbers,
                                    struct pms_text *terms)
{
    const char *filter = entry->values[PMS_KEY_FILTER];
    uint64_t value = numbers[PMS_KEY_FILTER_VALUE];
    if (filter && (pms_equal(filter, "na") || pms_equal(filter, "null")))
        filter = NULL;
    if (filter && !entry->from_intel)
        pms_text_printf(terms, ",%s", filter);
    else if (value && filter && pms_equal_any_case(filter, "Filter1"))
        add_term(terms, "config1", value << 32);
    else if (value && filter && pms_equal_any_case(filter, "Filter0"))
        add_term(terms, "config1", value);
    else if (value)
        return pms_draft_entry_fault(entry, PMS_KEY_FILTER_VALUE, "is for an unknown register");
    return NULL;
}

static struct pms_error *write_terms(struct pms_draft_entry *entry, const uint64_t *numbers,
                                     struct pms_text *terms)
{
    size_t code = 0;
    while (code + 1 < PMS_LENGTH(codes) && !entry->values[codes[code].key])
        code++;
    add_term(terms, codes[code].term, numbers[codes[code].key]);
    for (size_t i = 0; i < PMS_LENGTH(modifiers); i++)
        if (numbers[modifiers[i].key])
            add_term(terms, modifiers[i].term, numbers[modifiers[i].key]);
    PMS_TRY(add_filter(entry, numbers, terms));
    PMS_TRY(add_register(entry, numbers, terms));
    return pms_text_check(terms);
}

static struct pms_error *read_properties(struct pms_draft_entry *entry, struct pms_catalog_row *row)
{
    uint64_t pebs, precise, per_package, deprecated;
    PMS_TRY(pms_draft_entry_number(entry, PMS_KEY_PERIOD, &row->period));
    PMS_TRY(pms_draft_entry_number(entry, PMS_KEY_PEBS, &pebs));
    PMS_TRY(pms_draft_entry_number(entry, PMS_KEY_PRECISE, &precise));
    PMS_TRY(pms_draft_entry_number(entry, PMS_KEY_PER_PACKAGE, &per_package));
    PMS_TRY(pms_draft_entry_number(entry, PMS_KEY_DEPRECATED, &deprecated));
    row->precise = pebs == 2 ? 2 : pebs || precise;
    row->per_package = per_package != 0;
    row->deprecated = deprecated != 0;
    row->sysfs_name = entry->values[PMS_KEY_SYSFS_EVENT];
    return read_counters(entry, row);
}

struct pms_error *pms_draft_entry_event(struct pms_draft_entry *entry,
                                        char pmu[PMS_LONGEST_UNIT + 1], struct pms_text *terms,
                                        struct pms_catalog_row *row)
{
    uint64_t numbers[PMS_ENCODING_KEYS] = {0};
    for (enum pms_entry_key key = 0; key < PMS_ENCODING_KEYS; key++)
        if (entry->values[key] && key != PMS_KEY_FILTER && key != PMS_KEY_SYSFS_EVENT)
            PMS_TRY(pms_draft_entry_number(entry, key, &numbers[key]));
    PMS_TRY(read_properties(entry, row));
    if (row->sysfs_name)
        return NULL;
    if (numbers[PMS_KEY_UMASK_EXT] >> 56)
        return pms_draft_entry_fault(entry, PMS_KEY_UMASK_EXT, "is too wide");
    if (numbers[PMS_KEY_EXT_SEL] > 1)
        return pms_draft_entry_fault(entry, PMS_KEY_EXT_SEL, "is too wide");
    numbers[PMS_KEY_UMASK] |= numbers[PMS_KEY_UMASK_EXT] << 8;
    numbers[PMS_KEY_EVENT_CODE] |= numbers[PMS_KEY_EXT_SEL] << 8;

    if (pms_equal(pmu, "iio"))
        PMS_TRY(split_iio_umask(entry, numbers));
    bool core = !*pmu || pms_starts_with(pmu, "cpu");
    if (core && (!entry->from_intel || row->fixed_counters || !numbers[PMS_KEY_EVENT_CODE]))
        correct_fixed_event(numbers, row);
    else if (!core && entry->from_intel)
        PMS_TRY(adapt_intel_uncore(entry, pmu, numbers, row));
    PMS_TRY(write_terms(entry, numbers, terms));
    row->value = pms_text_string(terms);
    return NULL;
}
